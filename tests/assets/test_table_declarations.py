"""What follows from declaring a table: its asset, its checks and its entry in the reference."""

import sys
from pathlib import Path

import dagster as dg
import pytest
from pipeline import build
from reference_pages import promises, with_current_tables

from kobo.results.credit.attributions import plot_credit
from kobo.results.credit.elo import ELO_RATINGS
from kobo.warehouse.passed_checks import PassedChecks
from kobo.warehouse.store import open_warehouse
from kobo_assets import assets
from kobo_assets.graph import build_definitions
from kobo_assets.table_steps import table_asset

REFERENCE = Path(__file__).parents[2] / "docs" / "reference.md"
RELEASED = {
    "market_regimes": "date regime sp500_yoy fed_funds vix",
    "graded_calls": "question agent variant made_at resolved_at confidence grade regime context samples "
    "cost_usd latency_seconds",
    "decision_outcomes": "question action is_paper pnl resolved_at",
    "credibility_scores": "agent method score low high n",
    "credibility_history": "agent method score low high n date",
    "shapley_attributions": "question agent game value",
    "elo_ratings": "agent variant rating",
    "calibrated_calls": "question agent confidence calibrated is_answered",
    "pooled_forecasts": "question answer probability",
    "autonomy_scores": "agent task_type score low tier",
    "finetune_datasets": "kind version split path rows",
    "monthly_reviews": "month agent score verdict credit",
    "eval_metrics": "metric scope value low high n target",
}
CALLS = """
    question,agent,made_at,correct,resolved_at
    q,ann,2026-01-05,1,2026-01-06
    r,ann,2026-01-05,0,2026-01-06
"""
TABLE_MODULE = """
from kobo.results.expectations import Suite
from kobo.results.table import Column, Table

WINS = Table(
    "wins",
    "Each agent's right calls.",
    [Column("agent", "str", "Who called.", is_promised=True), Column("wins", int, "How often right.")],
    key=["agent"],
    checks=Suite(counts=["wins"]),
)


def count_wins(graded_calls):
    return WINS.frame(graded_calls.groupby("agent", as_index=False).agg(wins=("grade", "sum")))
"""
ASSET_MODULE = """
from wins_table import WINS, count_wins

from kobo_assets.table_steps import table_asset


@table_asset(WINS)
def wins(graded_calls):
    return count_wins(graded_calls)
"""


@pytest.fixture
def new_table(tmp_path, monkeypatch):
    """A table's module and its asset's module, as if they had been added to the source."""
    (tmp_path / "wins_table.py").write_text(TABLE_MODULE)
    (tmp_path / "assets").mkdir()
    (tmp_path / "assets" / "tallies.py").write_text(ASSET_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(assets, "__path__", [*assets.__path__, str(tmp_path / "assets")])
    yield
    for name in ("wins_table", "kobo_assets.assets.tallies"):
        sys.modules.pop(name, None)


def test_every_released_promise_still_stands():
    promised = {each.table: set(each.columns) for each in promises()}
    for table, columns in RELEASED.items():
        assert set(columns.split()) <= promised[table], table


def test_writing_the_tables_leaves_the_other_sections():
    page = with_current_tables("# Reference\n\n## Tables\n\nStale.\n\n## Later\n\nKept.\n")
    assert page.startswith("# Reference\n\n## Tables\n") and page.endswith("|\n\n## Later\n\nKept.\n")
    assert "Stale" not in page


def test_a_plot_must_draw_a_table_of_its_asset():
    with pytest.raises(ValueError, match="draws credit_by_agent"):
        table_asset(ELO_RATINGS, plot=plot_credit)


def test_a_new_table_needs_only_its_module_and_its_asset(tmp_path, request):
    # Built first, so that the other tests' steps do not include the new one.
    team = build(tmp_path / "team", CALLS)
    request.getfixturevalue("new_table")
    definitions, key = build_definitions(team.folder), dg.AssetKey("wins")

    graph = definitions.resolve_asset_graph()
    asset = graph.get(key)
    assert (asset.description, asset.group_name) == ("Each agent's right calls.", "results/tallies")
    assert asset.parent_keys == {dg.AssetKey("graded_calls")}
    assert asset.metadata["dagster/column_schema"].columns == [
        dg.TableColumn("agent", "VARCHAR", "Who called."),
        dg.TableColumn("wins", "BIGINT", "How often right."),
    ]
    assert key in graph.get(dg.AssetKey("snapshot")).parent_keys

    with open_warehouse(team.folder) as warehouse:
        PassedChecks(warehouse, team.settings).set(["graded_calls"])
    run = definitions.resolve_job_def("daily_refresh").execute_in_process(asset_selection=[key])
    (check,) = run.get_asset_check_evaluations()
    assert check.passed and {rule: rows.value for rule, rows in check.metadata.items()} == {
        "rows that break: no two rows have the same agent": 0,
        "rows that break: wins is not negative": 0,
    }
    assert "the same agent; wins is not negative" in graph.get_check_spec(check.asset_check_key).description
    with open_warehouse(team.folder) as warehouse:
        assert warehouse.read("wins").to_dict("records") == [{"agent": "ann", "wins": 1}]

    page = with_current_tables(REFERENCE.read_text(encoding="utf-8"))
    assert "### `wins`" in page and "| `agent` | Who called. |" in page and "How often right" not in page
