"""Calibration, abstention and pooling, from an import to the tables and the live calls."""

import re

import numpy as np
import pandas as pd
import pytest
from forecasts_of import forecasts_of
from pipeline import build
from simulated import as_csv, yes_no_log

from kobo import KoboError
from kobo.results.forecasts.abstention import plot_abstention_curve
from kobo.results.forecasts.reliability import calibration_summary

LOG = yes_no_log({"sharp": 0.995, "boaster": 0.6, "fair": 0.75}, 400, domain="Law")


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    team = build(tmp_path_factory.mktemp("team"), as_csv(LOG), now="2025-03-01")
    team.forecasts = forecasts_of(team)
    return team


def test_a_live_call_is_calibrated_and_gated_by_its_agents_record(team):
    sharp, boaster = (team.workspace.calibrate(name, 0.9, {"domain": "law"}) for name in ("sharp", "boaster"))
    assert (sharp.calibrated, boaster.calibrated) == pytest.approx((0.99, 0.6), abs=0.06)
    assert (sharp.is_answered, boaster.is_answered) == (True, False)
    assert plot_abstention_curve(team.forecasts.abstention_curve, team.settings).startswith(b"\x89PNG")


def test_a_certificate_covers_no_other_domain_and_no_stranger(team):
    elsewhere = team.workspace.calibrate("sharp", 0.9, {"domain": "medicine"})
    assert (elsewhere.is_answered, elsewhere.threshold) == (False, None)
    stranger = team.workspace.calibrate("stranger", 1.0, {"domain": "law"})
    assert not stranger.is_answered and "no graded call" in stranger.reason


def test_alpha_is_set_by_domain(tmp_path):
    team = build(tmp_path, as_csv(LOG), settings="[abstention]\ndomain_alpha = { LAW = 0.3 }")
    forecasts_of(team)
    assert team.workspace.calibrate("fair", 0.9, {"domain": "Law"}).is_answered


def test_flipping_the_last_quarters_outcomes_changes_no_earlier_row(team, tmp_path):
    flipped_from = LOG["made_at"].iloc[300]
    opposite = LOG["outcome"].map({"yes": "no", "no": "yes"})
    log = LOG.assign(outcome=opposite.where(LOG["made_at"] >= flipped_from, LOG["outcome"]))
    flipped = forecasts_of(build(tmp_path, as_csv(log), now="2025-03-01"))
    for name, columns in (
        ("calibrated_calls", ["calibrated", "is_answered"]),
        ("pooled_forecasts", ["probability"]),
    ):
        before, after = (
            getattr(each, name).set_index("question")[columns] for each in (team.forecasts, flipped)
        )
        is_earlier = before.index <= f"q{flipped_from}"
        pd.testing.assert_frame_equal(before[is_earlier], after[is_earlier])
        assert not before[~is_earlier].equals(after[~is_earlier])


@pytest.mark.parametrize(
    ("questions", "skill", "confidence"),
    [(6, 0.5, 0.8), (60, 1, 0.7), (150, 0.7, 1.0), (150, 0.7, 0.0), (150, 0.7, None)],
)
def test_thin_and_extreme_logs_give_no_certainty_and_no_guarantee(tmp_path, questions, skill, confidence):
    team = build(tmp_path, as_csv(yes_no_log({"a": skill, "b": skill}, questions, confidence=confidence)))
    found = forecasts_of(team)
    assert found.calibrated_calls["calibrated"].between(0.001, 0.999).all()
    assert not found.calibrated_calls["is_answered"].any()
    assert found.pooled_forecasts.groupby("question")["probability"].sum().to_numpy() == pytest.approx(1)
    live = team.workspace.calibrate("a", confidence)
    assert live.threshold is None and re.match("Too few|Not certified", live.reason)
    if questions > 6:
        assert live.calibrated == pytest.approx(skill, abs=0.1)


def test_the_credible_agent_outweighs_two_others_and_an_absent_one_is_no_matter(team):
    calls = [{"agent": "sharp", "answer": "no", "confidence": 0.9}]
    calls += [{"agent": name, "answer": "yes", "confidence": 0.9} for name in ("boaster", "fair")]
    pooled = team.workspace.pool(calls=calls)
    assert pooled.answer == "no" and pooled.weights["sharp"] > 0.5
    assert team.workspace.pool(calls[1:]).answer == "yes"
    listed = team.workspace.pool([{"agent": "new", "answer": "b", "confidence": 0.7}], options="A|B|C")
    assert listed.answer == "B" and sum(listed.probabilities.values()) == pytest.approx(1)


def test_a_recorded_question_pools_live_as_the_next_refresh_pools_it(tmp_path):
    team = build(tmp_path, as_csv(LOG), now="2025-03-01")
    forecasts_of(team)
    team.workspace.record_question("next", domain="Law")
    team.workspace.record_call("next", "fair", "2025-02-28", answer="no", confidence=0.6)
    for agent, answer in (("fair", "yes"), ("boaster", "no")):
        team.workspace.record_call("next", agent, answer=answer, confidence=0.9)
    team.workspace.record_call("next", "sharp", status="failed")
    live = team.workspace.pool("next")
    table = forecasts_of(team.build()).pooled_forecasts.query("question == 'next'")
    assert live.probabilities == pytest.approx(
        dict(zip(table["answer"], table["probability"], strict=True)), abs=1e-3
    )
    assert set(live.weights) == {"fair", "boaster"}


def test_near_copies_share_one_weight(tmp_path, monkeypatch):
    log = yes_no_log({"a": 0.75, "b": 0.75, "c": 0.75})
    copies = [log[log["agent"] == "a"].assign(agent=name) for name in ("a2", "a3")]
    team = build(tmp_path, as_csv(pd.concat([log, *copies])))
    forecasts_of(team)
    said = {"a": "yes", "a2": "yes", "a3": "yes", "b": "no", "c": "no"}
    pooled = team.workspace.pool(
        [{"agent": name, "answer": answer, "confidence": 0.9} for name, answer in said.items()]
    )
    assert pooled.answer == "no"
    assert sum(pooled.weights[name] for name in ("a", "a2", "a3")) == pytest.approx(1 / 3, abs=0.1)

    # A wide team's pairs are compared in batches.
    whole = team.compute("near_copies", "pooled_forecasts")
    monkeypatch.setattr("kobo.results.forecasts.near_copies._PAIRS_AT_ONCE", 50)
    for name, table in team.compute("near_copies", "pooled_forecasts").items():
        pd.testing.assert_frame_equal(table, whole[name], atol=1e-6)


@pytest.mark.parametrize(
    ("calls", "message"),
    [
        ([], "nothing to pool"),
        ([{"answer": "A"}], "Each call is a mapping"),
        ([{"agent": "a", "answer": "A", "confidence": 80}], "from 0 to 1"),
        ([{"agent": "a", "answer": "D"}], "no option 'D'"),
        ([{"agent": "a", "anser": "A"}], "Did you mean 'answer'"),
        ([{"agent": "a", "probability": 0.5}], "3 options"),
    ],
)
def test_bad_live_calls_are_named(team, calls, message):
    with pytest.raises(KoboError, match=message):
        team.workspace.pool(calls, options=["A", "B", "C"])


def test_real_overconfident_models_are_calibrated_and_pooled(real_data, tmp_path):
    team = build(tmp_path, real_data / "calls" / "llm_lsat.csv")
    found = forecasts_of(team)
    later = found.calibrated_calls.iloc[len(found.calibrated_calls) // 2 :]
    stated, calibrated = calibration_summary(later, team.settings).query("scope_kind == 'team'")["ece"]
    assert stated > 0.25 and calibrated < 0.05
    picks = found.pooled_forecasts.groupby("question")["probability"].idxmax()
    assert np.mean(found.pooled_forecasts.loc[picks, "happened"]) >= 0.93
