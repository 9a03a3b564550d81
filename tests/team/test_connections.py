import gc

import pytest
from sqlalchemy import text
from storage import new_database

from kobo.base.postgres import MOST_POOLS, Schema

pytestmark = pytest.mark.team


def test_a_process_that_uses_many_workspaces_keeps_few_connections_open(team_servers, tmp_path):
    database = new_database(team_servers, tmp_path)
    schemas = [Schema(database, f"kobo_{number}_ledger") for number in range(3 * MOST_POOLS)]
    gc.disable()
    try:
        for schema in schemas:
            assert not schema.has_table("entries")
        with schemas[-1].engine.connect() as connection:
            still_open = connection.scalar(
                text("select count(*) from pg_stat_activity where datname = current_database()")
            )
    finally:
        gc.enable()
    # The server may take a moment to notice the last that were closed.
    assert MOST_POOLS <= still_open < 2 * MOST_POOLS
