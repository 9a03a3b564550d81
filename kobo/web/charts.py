"""Charts, as the JSON that Plotly's script draws. `static/charts.js` gives them the page's colours.

Plotly reads some HTML in its texts, so every name that a user chose is escaped here.
"""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd

from kobo.results.verdicts.report_sentences import dollars
from kobo.serving.browsing.trends import Trend

Figure = dict[str, Any]
Row = Mapping[str, Any]
# Gives the address to which a click on a row's point leads, or None.
LinkOf = Callable[[Row], str | None]
# For a content security policy: Plotly adds an empty style element, and then fills it by script.
PLOTLY_STYLES = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
_PERCENT_AXIS = {"tickformat": ".0%"}
# The style sheet has this many colours for series, of which the last is grey.
_COLOURS = 5
_MOST_LARGE_DOTS = 20
_LONGEST_LABEL = 32
_LOG_SCALE_SPREAD = 10


def trend_chart(trends: Sequence[Trend]) -> Figure | None:
    """A line for each agent. A lone agent's has its interval around it."""
    if not trends:
        return None
    data: list[dict[str, Any]] = []
    for colour, trend in enumerate(trends):
        points = trend.points
        days = points["moment"].dt.strftime("%Y-%m-%d %H:%M").tolist()
        if len(trends) == 1:
            outline = [*_rounded(points["high"]), *_rounded(points["low"])[::-1]]
            data.append(
                {"x": days + days[::-1], "y": outline, "fill": "toself", "mode": "none", "hoverinfo": "skip"}
                | {"showlegend": False, "meta": {"colour": colour, "isBand": True}}
            )
        hovers = [
            f"{_text(trend.agent)}: {value:.0%} ({low:.0%} to {high:.0%})"
            for value, low, high in points[["value", "low", "high"]].to_numpy()
        ]
        data.append(
            {"x": days, "y": _rounded(points["value"]), "mode": "lines", "name": _label(trend.agent)}
            | {"hovertext": hovers, "hoverinfo": "x+text", "meta": {"colour": colour}}
        )
    layout = {
        "xaxis": {"type": "date", "hoverformat": "%-d %b %Y", "showgrid": False},
        "yaxis": _PERCENT_AXIS | {"title": {"text": trends[0].measure}},
        "hovermode": "x unified",
        "showlegend": len(trends) > 1,
    }
    return {"data": data, "layout": layout}


def cost_chart(records: pd.DataFrame, link_of: LinkOf) -> Figure | None:
    """Accuracy against the cost of a call, for each agent or variant that has both, under its `name`.

    Many labels would overlap, so beyond a few points the first agents are told by their colours.
    """
    priced = records[["agent", "name", "n", "accuracy", "cost_usd"]].dropna()
    if priced.empty:
        return None
    is_labelled, agents = len(priced) <= _COLOURS, priced["agent"].unique()
    colours = pd.factorize(priced["agent"])[0].clip(max=_COLOURS - 1)
    data = []
    for colour, own in priced.groupby(colours):
        rows: list[Any] = own.to_dict("records")
        points = {
            "name": _label(agents[colour]) if own["agent"].nunique() == 1 else "Others",
            "x": own["cost_usd"].tolist(),
            "y": _rounded(own["accuracy"]),
            "mode": "markers+text" if is_labelled else "markers",
            "text": [_label(row["name"]) for row in rows],
            "textposition": "top center",
            "cliponaxis": False,
            "marker": {"size": 11 if len(rows) <= _MOST_LARGE_DOTS else 6},
            "hovertext": [
                f"{_text(row['name'])}<br>Right {row['accuracy']:.1%} of {row['n']:,} calls"
                f"<br>{dollars(row['cost_usd'])} a call"
                for row in rows
            ],
        }
        data.append(points | _clickable(rows, link_of, int(colour)))
    is_wide = priced["cost_usd"].max() > _LOG_SCALE_SPREAD * priced["cost_usd"].min() > 0
    title = "Cost of a call" + ", on a log scale" * bool(is_wide)
    cost_axis = {"type": "log", "dtick": "D2"} if is_wide else {"rangemode": "tozero"}
    layout = {
        "xaxis": cost_axis | {"title": {"text": title}, "tickformat": "$.2~r"},
        "yaxis": _PERCENT_AXIS | {"title": {"text": "Right"}},
        "showlegend": not is_labelled,
    }
    # What is drawn last lies on top.
    return {"data": data[::-1], "layout": layout | {"legend": {"traceorder": "reversed"}}}


def calibration_chart(bins: Sequence[Row], link_of: LinkOf) -> Figure | None:
    """A reliability diagram. A dot's area stands for its number of calls."""
    if not bins:
        return None
    most, least = max(row["n"] for row in bins), min(min(row["said"], row["right"]) for row in bins)
    diagonal = {"x": [0, 1], "y": [0, 1], "mode": "lines", "hoverinfo": "skip", "meta": {"isGuide": True}}
    dots = {
        "x": [row["said"] for row in bins],
        "y": [row["right"] for row in bins],
        "mode": "markers",
        "cliponaxis": False,
        "marker": {"size": [7 + 17 * (row["n"] / most) ** 0.5 for row in bins]},
        "hovertext": [
            f"Said {row['said']:.0%} sure on {row['n']:,} calls<br>Was right {row['right']:.0%} of the time"
            for row in bins
        ],
    }
    axis = _PERCENT_AXIS | {"range": [max(least - 0.1, 0), 1.02]}
    layout = {
        "xaxis": axis | {"title": {"text": "How sure it said it was"}},
        "yaxis": axis | {"title": {"text": "Right"}},
    }
    return {"data": [diagonal, dots | _clickable(bins, link_of)], "layout": layout}


def credibility_chart(standings: pd.DataFrame) -> Figure | None:
    """Each rated agent's credibility with its interval, the first at the top."""
    rated = standings.dropna(subset=["credibility"])
    if rated.empty:
        return None
    score, places = rated["credibility"], list(range(len(rated)))
    points = {
        "x": _rounded(score),
        "y": places,
        "mode": "markers",
        "marker": {"size": 9},
        "error_x": {
            "array": _rounded(rated["high"] - score),
            "arrayminus": _rounded(score - rated["low"]),
            "width": 0,
        },
        "hovertext": [
            f"{_text(agent)}: {value:.0%} ({low:.0%} to {high:.0%})"
            for agent, value, low, high in rated[["agent", "credibility", "low", "high"]].to_numpy()
        ],
        "hoverinfo": "text",
        "meta": {"colour": 0},
    }
    names = {
        "tickvals": places,
        "ticktext": list(map(_label, rated["agent"])),
        "range": [len(rated) - 0.5, -0.5],
    }
    layout = {
        "xaxis": _PERCENT_AXIS | {"title": {"text": "Chance that its next call is right"}},
        "yaxis": names | {"showgrid": False},
        "height": 90 + 28 * len(rated),
    }
    return {"data": [points], "layout": layout}


def _clickable(rows: Sequence[Row], link_of: LinkOf, colour: int = 0) -> dict[str, Any]:
    return {"customdata": list(map(link_of, rows)), "hoverinfo": "text", "meta": {"colour": colour}}


def _rounded(values: pd.Series) -> list[float]:
    return values.astype(float).round(4).tolist()


def _text(name: str) -> str:
    return escape(name, quote=False)


def _label(name: str) -> str:
    half = _LONGEST_LABEL // 2
    return _text(name if len(name) <= _LONGEST_LABEL else f"{name[:half]}…{name[1 - half :]}")
