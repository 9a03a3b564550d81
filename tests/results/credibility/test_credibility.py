import numpy as np
import pandas as pd
import pytest
from pipeline import Team, build

from kobo.base.clock import naive_utc, to_utc
from kobo.base.errors import KoboError
from kobo.results.credibility.accuracy_by_context import accuracy_by_context
from kobo.results.credibility.overrides import override_rates
from kobo.results.credibility.scores import credibility_history, credibility_scores
from kobo.results.credibility.trends import credibility_trends


def near(value):
    return pytest.approx(value, abs=5e-5)


@pytest.fixture(scope="module")
def solar(tmp_path_factory, real_data):
    return build(tmp_path_factory.mktemp("solar"), real_data / "calls" / "solar_c1.csv")


@pytest.fixture(scope="module")
def market(tmp_path_factory, real_data):
    team = Team(tmp_path_factory.mktemp("market"))
    team.take_market(real_data)
    team.take("calls", real_data / "calls" / "llm_market.csv")
    return team.build()


def test_noaa_agrees_with_an_independent_implementation(solar):
    found = solar.workspace.credibility("NOAA", as_of="2017-12-31", method="multi_factor")
    assert (found.steps["simple"], found.score, found.n) == (near(0.8242), near(0.8387), 731)
    assert (found.low, found.high) == (near(0.8049), near(0.8676))


def test_the_trend_of_daffs_agrees_with_an_independent_implementation(solar):
    steps = solar.workspace.credibility("DAFFS", as_of="2017-02-28", method="multi_factor").steps
    assert (steps["decay"], steps["trend"]) == (near(0.7598), near(0.8059))
    trends = credibility_trends(solar.scorer, ["DAFFS"], naive_utc(to_utc("2017-02-28", is_end_of_day=True)))
    assert trends["direction"].item() == "improving"


def test_grok_in_context_agrees_with_an_independent_implementation(market):
    found = market.workspace.credibility("Grok", "2026-05-29", {"domain": "SPY"}, "multi_factor")
    steps = [found.steps[name] for name in ("simple", "decay", "context")]
    assert (steps, found.score, found.n) == ([near(0.5636), near(0.5619), near(0.7661)], near(0.7608), 220)


def test_questions_that_grade_one_answer_both_ways_are_found(market):
    assert market["graded_calls"].query("is_doubtful")["question"].nunique() == 103
    assert market.workspace.credibility("Gemini").doubtful > 0


def test_history_equals_asking_about_each_day(solar):
    history = credibility_history(solar.scorer, ["NOAA", "DAFFS"], naive_utc(to_utc(solar.now)))
    for row in history[history["date"] < "2020"].sample(40, random_state=0).itertuples():
        found = solar.workspace.credibility(row.agent, as_of=row.date.date(), method=row.method)
        assert (row.score, row.low, row.high, row.n) == pytest.approx(
            (found.score, found.low, found.high, found.n)
        )


def test_a_wide_teams_history_keeps_each_agents_own_days_and_the_last_of_each_month(tmp_path, monkeypatch):
    team = Team(tmp_path, "2026-03-15")
    days = {"a": ["01-05", "01-20", "02-03"], "b": ["01-10", "01-25", "02-10", "02-20"]}
    rows = [f"q{day},{agent},2026-01-01,1,2026-{day}" for agent in days for day in days[agent]]
    team.take("calls", "\n".join(["question,agent,made_at,grade,resolved_at", *rows]))
    whole = team.build().compute("credibility_history")["credibility_history"]
    monkeypatch.setattr("kobo.results.credibility.scores._MOST_AGENT_DAYS", 10)
    thinned = credibility_history(team.scorer, days, naive_utc(to_utc(team.now)))
    kept = thinned.query("agent == 'a' and method == 'simple'")["date"].dt.strftime("%m-%d")
    assert list(kept) == ["01-05", "01-20", "01-25", "02-03", "02-20", "03-15"]
    same_days = thinned[["date", "agent", "method"]].merge(whole)
    pd.testing.assert_frame_equal(thinned, same_days, check_dtype=False)
    assert len(thinned) < len(whole)


def test_accuracy_by_context_adds_up_to_the_whole(market):
    table = accuracy_by_context(market["graded_calls"], market.settings).query("agent == 'Grok'")
    whole = market.workspace.credibility("Grok", method="simple")
    for dimension in ("regime", "domain", "variant"):
        parts = table[table["dimension"] == dimension]
        assert np.average(parts["accuracy"], weights=parts["n"]) == pytest.approx(whole.score)


def test_an_agent_with_no_grade_is_unrated_not_zero(solar):
    assert solar.workspace.credibility("NOAA", as_of="2015-12-31").score is None
    assert credibility_scores(solar.scorer, ["new"], naive_utc(to_utc(solar.now)))["score"].isna().all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "simpel"}, "simple"),
        ({"context": {"domian": "x"}}, "domain"),
        ({"as_of": "soon"}, "not a date"),
    ],
)
def test_a_mistaken_argument_is_named(solar, arguments, message):
    with pytest.raises(KoboError, match=message):
        solar.workspace.credibility("NOAA", **arguments)


def test_overrides_report_who_was_right_and_where_they_gather(tmp_path):
    days = pd.date_range(end="2026-11-29", periods=20, freq="4D")
    is_override = np.arange(20) % 2 == 0
    calls = pd.DataFrame({"question": range(20), "agent": "a", "made_at": days, "resolved_at": days.date})
    calls = calls.assign(
        answer="A", outcome=["A"] * 4 + ["B"] * 16, sector=np.where(is_override, "oil", "gas")
    )
    reviews = calls[["question", "agent"]].assign(
        verdict=np.where(is_override, "overridden", "approved"),
        reviewed_at=days,
        final_answer=np.where(is_override, "B", ""),
    )
    team = Team(tmp_path)
    team.take("calls", calls.to_csv(index=False))
    team.take("reviews", reviews.to_csv(index=False))
    team.build()
    [row] = override_rates(team.scorer, team["review_versions"], naive_utc(to_utc(team.now))).itertuples()
    assert (row.rate, row.factor, row.person_right_rate) == (0.5, 0.7, 0.8)
    assert (row.is_persistent, row.concentrated_in) == (True, "sector=oil")
    steps = team.workspace.credibility("a", method="multi_factor").steps
    assert steps["override"] == pytest.approx(0.7 * steps["trend"])
