import json
from pathlib import Path

import pandas as pd
import pytest
from pipeline import Team

from kobo.base.errors import KoboError
from kobo.demo.building import build_demo
from kobo.demo.story import tell_story
from kobo.market.regimes import REGIMES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("demo"), now="2026-06-10T15:00")
    team.simulation = build_demo(team.folder, team.ledger)
    return team.build()


def test_it_covers_six_years_ending_today_and_every_regime(demo):
    made_at = demo["calls"]["made_at"]
    assert (made_at.min(), made_at.max()) == (
        pd.Timestamp("2020-06-10 12:00"),
        pd.Timestamp("2026-06-10 12:00"),
    )
    assert set(demo["graded_calls"]["regime"]) == set(REGIMES)


def test_grades_from_the_imported_prices_match_the_true_skills(demo):
    graded = demo["graded_calls"].merge(demo.simulation.calls[["question", "agent", "variant", "true_skill"]])
    by_agent = graded.groupby("agent")[["grade", "true_skill"]].mean()
    assert len(by_agent) == 9
    assert list(by_agent["grade"]) == pytest.approx(list(by_agent["true_skill"]), abs=0.04)


def test_its_latest_calls_make_a_small_dataset_that_says_it_is_simulated(demo):
    datasets = demo.compute("finetune_datasets")["finetune_datasets"].set_index(["kind", "split"])
    pairs = Path(datasets["path"]["calls/dpo", "train"]).read_text().splitlines()
    assert 50 < len(pairs) < 200 and all(pair.count("(Simulated)") == 3 for pair in pairs)


def test_running_it_again_later_adds_days_and_corrects_nothing(demo):
    demo.now = "2026-06-24T15:00"
    build_demo(demo.folder, demo.ledger)
    versions = demo.build()["graded_call_versions"]
    assert versions["counts_until"].isna().all()
    # Ten more weekdays of nine analysts, and two more Mondays of three forecasters.
    assert len(demo["calls"]) == len(demo.simulation.calls) + len(demo.simulation.forecasts) + 10 * 9 + 2 * 3


def test_a_demo_from_before_the_story_goes_on_as_it_was(tmp_path):
    team = Team(tmp_path, now="2026-06-10T15:00")
    team.folder.simulated.mkdir()
    (team.folder.simulated / "start.json").write_text(json.dumps({"start": "2026-01-05"}))
    simulation = build_demo(team.folder, team.ledger)
    calls = team.build()["calls"]
    assert (calls["agent"].nunique(), set(calls["variant"]), calls["cost_usd"].count()) == (7, {"v1"}, 0)
    assert tell_story(team.workspace, simulation) == []


def test_it_never_mixes_with_real_records(tmp_path):
    team = Team(tmp_path)
    team.workspace.record_call("q", "a", answer="up")
    with pytest.raises(KoboError, match="not simulated"):
        build_demo(team.folder, team.ledger)
