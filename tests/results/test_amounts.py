import numpy as np
import pytest
from pipeline import Team
from results_of import publish_results, results_of

from kobo.importers.cells import readers
from kobo.records import field_rules
from kobo.results.verdicts.report_notes import amounts_left_out
from kobo.warehouse.snapshot import open_snapshot


def test_amounts_that_an_older_ledger_holds_are_left_out_and_named(tmp_path, monkeypatch):
    team = Team(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(field_rules, "MAX_AMOUNT", np.inf)
        patch.setattr(readers, "MIN_PRICE", 0)
        team.take(
            "prices", "date,close,adj_close\n2026-01-05,1,1e-300\n2026-01-06,1,1e300", symbol="X", insist=True
        )
        team.take("questions", "question,symbol,horizon_days\npriced,X,1\nsized,X,1")
        team.take(
            "calls",
            """
            question,agent,sample,made_at,answer,confidence,cost_usd,latency_seconds
            huge,a,1,2026-01-05,up,0.9,1e308,1e308
            huge,a,2,2026-01-05,up,0.9,1e308,1e308
            huge too,a,,2026-01-05,up,0.9,2,3
            fair,a,,2026-01-05,up,0.9,2,3
            fair,b,,2026-01-05,up,0.9,2,3
            priced,a,,2026-01-05,up,0.9,2,3
            """,
        )
        team.take(
            "decisions",
            """
            question,action,decided_at,size,pnl,weights,outcome,resolved_at
            huge,buy,2026-01-05T12:00Z,,1e308,,up,2026-01-07
            huge too,buy,2026-01-05T12:00Z,,1e308,,up,2026-01-07
            fair,buy,2026-01-05T12:00Z,,10,a=1e308|b=1e308,up,2026-01-07
            sized,buy,2026-01-05T12:00Z,1e308,,,,
            """,
        )
    results = results_of(team.build())
    for name, table in vars(results).items():
        assert not np.isinf(table.select_dtypes(float)).any(axis=None), name
    assert results.agents["money_credit"].tolist() == pytest.approx([5, 5])
    assert results.agents.loc["a", ["cost_usd", "latency_seconds"]].tolist() == [2, 3]
    publish_results(team)
    (note,) = amounts_left_out(open_snapshot(team.folder))
    for said in ("pnl of huge too", "size of sized", "cost of huge", "prices of priced", "`kobo undo`"):
        assert said in note
