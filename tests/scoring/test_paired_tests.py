import numpy as np
import pytest
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import DescrStatsW

from kobo.scoring.paired_tests import SHIP, decide, holm, paired_test


def share_shipped(gain, trials=300):
    """The hardest case: the two systems' luck on a case is independent."""
    rng = np.random.default_rng(0)
    passes = (rng.random((trials, 2, 400)) < np.array([[0.6], [0.6 + gain]])) * 1.0
    return np.mean([decide([paired_test(*pair)], 0.05)[0].verdict == SHIP for pair in passes])


def test_a_system_rarely_beats_itself_and_a_ten_point_gain_is_found():
    assert share_shipped(0) <= 0.05
    assert share_shipped(0.1) >= 0.8


def test_the_statistics_agree_with_statsmodels():
    base, other = np.repeat([1.0, 1, 0, 0], [200, 30, 55, 115]), np.repeat([1.0, 0, 1, 0], [200, 30, 55, 115])
    found = paired_test(base, other)
    assert 2 * found.p_value == pytest.approx(mcnemar([[200, 30], [55, 115]]).pvalue)
    assert (found.low, found.high) == pytest.approx(DescrStatsW(other - base).tconfint_mean(), abs=0.005)
    p_values = [0.04, 0.001, 0.03, 0.5]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_few_cases_decide_nothing_and_many_equal_ones_say_no():
    few, equal = paired_test(np.zeros(20), np.ones(20)), paired_test(np.ones(400), np.ones(400))
    assert [each.verdict for each in decide([few, equal], 0.05)] == ["not enough data", "do not ship"]
