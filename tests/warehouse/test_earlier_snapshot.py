import pyarrow.parquet as pq
import pytest
from pipeline import build

from kobo.warehouse.snapshot import current_version, open_snapshot

CALLS = """
    question,agent,made_at,correct,resolved_at,latency_seconds
    q,ann,2026-01-05,1,2026-01-06,3
"""


@pytest.mark.parametrize("table", ["calls", "graded_calls"])
def test_an_amount_that_calls_gained_after_the_snapshot_reads_as_empty(tmp_path, table):
    folder = build(tmp_path, CALLS).folder
    path = folder.snapshots / current_version(folder) / f"{table}.parquet"
    pq.write_table(pq.read_table(path).drop_columns("latency_seconds"), path)

    snapshot = open_snapshot(folder)
    for rows in (snapshot.table(table), snapshot.table(table, ["agent", "latency_seconds"], agent="ann")):
        assert rows["latency_seconds"].isna().tolist() == [True]
