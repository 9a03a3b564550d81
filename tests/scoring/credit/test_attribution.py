import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
import shapiq
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from kobo import KoboError
from kobo.scoring import shapley_values
from kobo.scoring.credit.attribution import split_decisions
from kobo.scoring.credit.skill import chance_given_to_truth, split_skill
from kobo.settings import AttributionSettings

SETTINGS = AttributionSettings()
# On a coarse grid, coalitions often land exactly on the threshold.
tenths = st.integers(0, 10).map(lambda count: count / 10)
teams = st.lists(st.tuples(tenths, tenths), min_size=1, max_size=8).map(lambda rows: np.array(rows).T)
pnls = st.floats(-1e6, 1e6, allow_subnormal=False)


def values(support, weights, pnl=1.0, threshold=0.6):
    return shapley_values([support], weights, [pnl], threshold)[0]


def by_shapiq(game, agents):
    computer = shapiq.ExactComputer(game, agents)
    single, paired = computer("SV", order=1), computer("SII", order=2)
    return [single[(i,)] for i in range(agents)], [paired[pair] for pair in combinations(range(agents), 2)]


def test_the_worked_example():
    found = values([0.9, 0.9, 0.8, 0.7, 0.6, 0], [0.3, 0.2, 0.2, 0.15, 0.1, 0.05], 100)
    assert found.round(2).tolist() == [38.33, 38.33, 13.33, 5, 5, 0]


@given(teams, pnls)
def test_credit_sums_to_the_pnl_if_the_team_clears_the_threshold_and_else_to_nothing(team, pnl):
    clears = round(team[0] @ team[1], 6) >= 0.6
    assert values(*team, pnl).sum() == pytest.approx(pnl * clears)


@given(teams)
def test_twins_earn_the_same(team):
    found = values(*np.hstack([team, team[:, :1]]))
    assert found[0] == pytest.approx(found[-1])


@given(teams, tenths)
def test_an_agent_with_no_support_earns_nothing_and_changes_nothing(team, weight):
    found = values(*np.hstack([team, [[0], [weight]]]))
    assert found[-1] == 0
    assert_allclose(found[:-1], values(*team), atol=1e-12)


@given(teams, pnls, pnls)
def test_credit_is_additive_in_the_pnl(team, one, other):
    assert_allclose(values(*team, one) + values(*team, other), values(*team, one + other), atol=1e-8)


@given(teams, st.randoms())
def test_the_order_of_agents_does_not_matter(team, random):
    order = random.sample(range(team.shape[1]), team.shape[1])
    assert_allclose(values(*team[:, order]), values(*team)[order], atol=1e-12)


@given(teams)
def test_more_weighted_support_never_earns_less(team):
    ranked = values(*team)[np.argsort(team[0] * team[1])]
    assert ranked[0] >= 0 and (np.diff(ranked) >= -1e-12).all()


@given(teams, tenths)
def test_raising_its_own_support_never_costs_an_agent(team, rise):
    raised = team.copy()
    raised[0, 0] += rise
    assert values(*raised)[0] >= values(*team)[0] - 1e-12


@given(st.lists(st.floats(0.01, 1), min_size=1, max_size=8))
def test_a_team_exactly_at_the_threshold_shares_equally_and_just_below_earns_nothing(sizes):
    weights = np.array(sizes) / sum(sizes)
    assert_allclose(values(np.full(len(sizes), 0.6), weights), 1 / len(sizes))
    assert not values(np.full(len(sizes), 0.6 - 1e-7), weights).any()


@given(teams, st.floats(-1, 0))
def test_the_empty_coalition_is_worth_nothing_even_when_it_clears_the_threshold(team, threshold):
    assert_allclose(values(*team, threshold=threshold), 1 / team.shape[1])


@pytest.mark.parametrize("game", ["threshold", "smooth"])
@pytest.mark.parametrize("agents", [2, 3, 6, 7])
def test_values_and_interactions_agree_with_shapiq(game, agents):
    rng = np.random.default_rng(agents)
    support, weights = rng.uniform(0.6, 1, (4, agents)), rng.dirichlet(np.ones(agents), 4)
    risk = rng.uniform(0, 0.4, 4)
    split = split_decisions(game, support, weights, risk, SETTINGS)
    assert split.values.any()
    for row in range(4):

        def worth(coalitions, row=row):
            margin = coalitions @ (support * weights)[row] - 0.3 * risk[row] - 0.6
            won = margin >= 0 if game == "threshold" else 1 / (1 + np.exp(-margin / 0.05))
            return won * coalitions.any(axis=1) * 1.0

        single, paired = by_shapiq(worth, agents)
        assert_allclose(split.values[row], single, atol=1e-7)
        assert_allclose(split.pairs[row], paired, atol=1e-7)


@pytest.mark.parametrize(("agents", "options"), [(2, 2), (5, 2), (6, 3), (7, 5)])
def test_the_skill_games_closed_form_agrees_with_valuing_every_coalition(agents, options):
    rng = np.random.default_rng(options)
    choice, confidence = rng.integers(0, options, agents), rng.random(agents)
    weights, uniform = rng.dirichlet(np.ones(agents)), np.full(options, 1 / options)
    forecasts = np.where(
        np.eye(options)[choice], confidence[:, None], (1 - confidence[:, None]) / (options - 1)
    )

    def worth(coalitions):
        pooled = weights @ np.where(coalitions[:, :, None], forecasts, uniform)
        truth = np.eye(options)[0]
        return ((uniform - truth) ** 2).sum() - ((pooled - truth) ** 2).sum(axis=1)

    split = split_skill(choice[None], confidence[None], choice[None] == 0, weights[None], np.array([options]))
    single, paired = by_shapiq(worth, agents)
    assert_allclose(split.values[0], single, atol=1e-7)
    assert_allclose(split.pairs[0], paired, atol=1e-7)
    assert split.values.sum() == pytest.approx(worth(np.ones((1, agents), bool))[0])


@given(st.lists(st.tuples(tenths, st.integers(0, 1)), min_size=1, max_size=30))
def test_with_two_options_a_call_is_a_forecast_of_being_right(calls):
    confidence, grade = np.array(calls).T[:, None]
    equal, two = np.full(grade.shape, 1 / len(calls)), np.array([2])
    as_answers = split_skill(grade, confidence, grade, equal, two)
    as_forecasts = split_skill(0 * grade, chance_given_to_truth(confidence, grade), 1 + 0 * grade, equal, two)
    assert_allclose(as_answers.values, as_forecasts.values, atol=1e-12)


@pytest.mark.parametrize("game", ["threshold", "smooth"])
def test_sampling_is_unbiased_and_its_standard_error_is_honest(game):
    rng = np.random.default_rng(0)
    team = rng.uniform(0.5, 1, (60, 10)), rng.dirichlet(np.full(10, 3), 60), np.zeros(60)
    exact = split_decisions(game, *team, SETTINGS)
    sampled = split_decisions(game, *team, AttributionSettings(max_exact_agents=9))
    assert not exact.standard_errors.any()
    assert_allclose(sampled.values.sum(axis=1), exact.values.sum(axis=1))
    assert 0.92 < (abs(sampled.values - exact.values) <= 1.96 * sampled.standard_errors + 1e-12).mean() < 0.98
    assert np.polyfit(exact.pairs.ravel(), sampled.pairs.ravel(), 1)[0] == pytest.approx(1, abs=0.05)


def test_a_large_team_gets_the_same_values_each_time_whatever_else_is_in_the_batch():
    support, weights = np.random.default_rng(0).uniform(0.5, 1, (3, 40)), np.full(40, 1 / 40)
    together = shapley_values(support, weights, [1, 2, 3])
    assert_array_equal(together[2], values(support[2], weights, 3))
    assert_allclose(together.sum(axis=1), [1, 2, 3])


def test_sixteen_agents_are_exact():
    # The first is pivotal when 5 to 9 of the other fifteen come before it.
    assert_allclose(values([0.3] + [0.06] * 15, np.ones(16)), [5 / 16] + [11 / 16 / 15] * 15)


def test_weights_are_used_as_given_and_may_differ_by_decision():
    assert shapley_values([[1, 1], [1, 1]], [[0.2, 0.2], [0.7, 0.2]], [5, 5]).tolist() == [[0, 0], [5, 0]]
    assert shapley_values(np.empty((0, 3)), np.ones(3), []).shape == (0, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 1], [1, 1], [1]), "For one decision"),
        (([[1, 1]], [1, 1, 1], [1]), r"weights must have the shape \(2,\) or \(1, 2\)"),
        (([[1, 1]], [1, 1], [1, 2]), "one for each decision"),
        (([[1, np.nan]], [1, 1], [1]), r"support\[0, 1\] is missing"),
        (([[1, 1]], [1, 1], [np.inf]), r"pnl\[0\] is missing or infinite"),
        (([[1, 1], [1]], [1, 1], [1, 1]), "equal length"),
        (([[1, 1]], [1, 1], [1], None), "threshold is missing"),
    ],
)
def test_bad_arrays_are_refused_by_name(arguments, message):
    with pytest.raises(KoboError, match=message):
        shapley_values(*arguments)


def test_importing_it_loads_no_heavy_library():
    code = "import sys, kobo.scoring; print({'pandas', 'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
