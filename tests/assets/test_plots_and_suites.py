import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from kobo.results.credibility.scores import plot_credibility
from kobo.results.credit.attributions import plot_credit
from kobo.results.expectations import Suite, check_frame
from kobo.results.plotting import readable
from kobo.settings import Settings

ODD_NAMES = ["$\\frac{$", "<b>x</b>", "_hidden", "模型", "Модель", "a\nb\x1b", "🙂", "long-" * 40]


def agents(count):
    names = [*ODD_NAMES, *map(str, range(count))][:count]
    value = np.linspace(0.2, 0.8, count)
    figures = {"score": value, "mean": value - 0.4, "low": value - 0.1, "high": value + 0.1, "n": 50}
    return pd.DataFrame(
        {
            "agent": names,
            "method": "adaptive",
            "game": "skill",
            "unit": "brier",
            "is_null_player": False,
            **figures,
        }
    )


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("plot", [plot_credibility, plot_credit])
def test_plots_fit_a_screen_whatever_the_agents(plot):
    assert plot(agents(0), Settings()) is None
    for count in (1, 275):
        height, width, _ = imread(io.BytesIO(plot(agents(count), Settings()))).shape
        assert width == 800
        assert 150 <= height <= 900


def test_a_label_keeps_what_tells_names_apart():
    assert readable("$x$ <b> Модель") == "$x$ <b> Модель"
    assert readable("a\nb") == "a\\nb"
    assert readable("provider/" * 9 + "v1") != readable("provider/" * 9 + "v2")


@pytest.mark.parametrize(
    ("suite", "good", "bad"),
    [
        (Suite(required=["a"]), [1, 2], [1, None]),
        (Suite(shares=["a"]), [1 + 1e-15, None], [0.5, 1.01]),
        (Suite(counts=["a"]), [0, 2], [-1, 2]),
        (Suite(finite=["a"]), [-1e9, None], [np.inf, 1]),
        (Suite(one_of={"a": ["x"]}), ["x", None], ["x", "y"]),
        (Suite(ordered=[("a", "b")]), [5, None], [6, 1]),
        (Suite(unique=["a"]), [1, 2], [1, 1]),
        (Suite(unique=["a", "b"]), [1, 2], [1, 1]),
    ],
)
def test_each_kind_of_expectation_can_fail(suite, good, bad):
    assert not check_frame(pd.DataFrame({"a": good, "b": 5}), suite).failures
    (failure,) = check_frame(pd.DataFrame({"a": bad, "b": 5}), suite).failures
    assert "fails for" in failure
