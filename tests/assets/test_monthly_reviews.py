"""The monthly reviews: what was known at each month's end, and nothing that came after."""

from datetime import date

import dagster as dg
import numpy as np
import pandas as pd
import pytest
from pipeline import Team, dbt_nodes

from kobo.base.errors import KoboError
from kobo.results.monthly_reviews import MONTHLY_REVIEWS
from kobo.warehouse.snapshot import open_snapshot
from kobo_assets.assets import reviews
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.resources.workspace import WorkspaceResource

pytestmark = pytest.mark.slow

ACCURACY = {"sharp": 0.95, "middling": 0.6, "dull": 0.3, "latecomer": 0.9}
LAST_DAYS = {"2024-01-01": "2024-01-31", "2024-02-01": "2024-02-29", "2024-03-01": "2024-03-31"}


def simulated_calls():
    rng, rows = np.random.default_rng(0), []
    for number, day in enumerate(pd.date_range("2024-01-01", "2024-04-30").repeat(2)):
        outcome, wrong = rng.permutation(["yes", "no"])
        for agent, accuracy in ACCURACY.items():
            if agent != "latecomer" or day.month > 2:
                answer = outcome if rng.random() < accuracy else wrong
                rows.append((f"q{number}", agent, day, answer, 0.8, outcome, day + pd.Timedelta(days=3)))
    columns = ["question", "agent", "made_at", "answer", "confidence", "outcome", "resolved_at"]
    return pd.DataFrame(rows, columns=columns)


def known_by(calls, day):
    made = calls[calls["made_at"] <= day]
    is_resolved = made["resolved_at"] <= day
    return made.assign(**{name: made[name].where(is_resolved) for name in ("outcome", "resolved_at")})


@pytest.fixture(autouse=True)
def _compile_once(monkeypatch):
    monkeypatch.setattr(reviews, "compiled_nodes", lambda _: dbt_nodes())


def backfill(team, first, last):
    workspace = WorkspaceResource(root=str(team.folder.root))
    return dg.materialize(
        [reviews.monthly_reviews_of(team.folder)],
        resources={"warehouse": WarehouseResource(workspace=workspace)},
        tags={"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last},
    )


def stored(team):
    return open_snapshot(team.folder).table(MONTHLY_REVIEWS.name)


def test_a_backfill_gives_what_was_known_at_each_months_end(tmp_path):
    calls, team = simulated_calls(), Team(tmp_path / "whole", "2024-06-01")
    team.take("calls", calls.to_csv(index=False))
    # Corrections made in June, which must change no earlier month.
    for question, outcome in (
        calls[["question", "outcome"]].drop_duplicates().head(20).itertuples(index=False)
    ):
        team.workspace.record_outcome(question, "no" if outcome == "yes" else "yes")
    team.build()
    run = backfill(team, "2023-12-01", "2024-03-01")
    counts = {
        each.partition: each.metadata["dagster/partition_row_count"].value
        for each in run.asset_materializations_for_node("monthly_reviews")
    }
    assert counts == {"2023-12-01": 0, "2024-01-01": 3, "2024-02-01": 3, "2024-03-01": 4}

    table = stored(team)
    for month, last_day in LAST_DAYS.items():
        rows = table[table["month"] == month].set_index("agent")
        for agent, score in rows["score"].items():
            assert score == pytest.approx(team.workspace.credibility(agent, as_of=last_day).score, abs=1e-12)
        then = Team(tmp_path / month, f"{last_day}T23:59:59.999999")
        then.take("calls", known_by(calls, last_day).to_csv(index=False))
        report = then.build().compute("agent_report")["agent_report"].set_index("agent")
        columns = ["verdict", "credit", "n"]
        pd.testing.assert_frame_equal(rows[columns], report[columns])
    assert {"keep", "drop"} <= set(table["verdict"])

    backfill(team, "2024-02-01", "2024-02-01")
    pd.testing.assert_frame_equal(stored(team).drop(columns="computed_at"), table.drop(columns="computed_at"))
    assert len(open_snapshot(team.folder).table("graded_calls")) == len(calls)


def test_the_months_reach_back_to_the_first_call(tmp_path):
    team = Team(tmp_path / "old")
    team.take("calls", "question,agent,made_at,answer\nq,ann,1998-07-20,yes")
    with pytest.raises(KoboError, match="Run `kobo refresh` first"):
        backfill(team, "2024-01-01", "2024-01-01")
    months = reviews.monthly_reviews_of(team.build().folder).partitions_def
    assert months.get_first_partition_key() == date(1998, 7, 1).isoformat()
    with pytest.raises(KoboError, match="No month has been reviewed yet"):
        stored(team)
