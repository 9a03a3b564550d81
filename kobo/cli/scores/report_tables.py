"""The report's tables. They leave out columns that do not apply, fit a terminal, and never break a name."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from kobo.base.plurals_and_lists import counted
from kobo.cli.output import printable
from kobo.results.numbers.estimate_report import RANGES
from kobo.results.numbers.estimate_sentences import amount
from kobo.results.verdicts.attempts import LOSS
from kobo.results.verdicts.report_sentences import dollars, with_names
from kobo.results.verdicts.variant_report import BEST, TRAILS
from kobo.scoring.numbers.losses import loss_ratio

WIDTH = 100
_GAP = "  "
_TEXTS = ("verdict", "credibility", "judged")
# A longer name has a line to itself, above its figures.
_NAME_WIDTH = 36
_VARIANTS_SHOWN = 20
_NOTHING = "-"
_LONG_SILENCE = pd.Timedelta(days=30)
_KEYS = {
    "failed": "Failed calls count as wrong against teammates, and not in `right`.",
    "Brier": "Brier is the error of the probabilities: 0 is perfect, and always saying 50% scores 0.25.",
    "error": "On a number, right means within the tolerance, and error is the mean distance from the truth.",
    "vs median": "There, vs best and vs median are its typical loss as a multiple of the best agent's and of "
    "the team's median forecast's. The loss scores ranges too.",
    "80% held": "80% held is how often the outcome fell in the agent's 80% range.",
    "vs best": "Vs best is the gap on the same questions, in points of accuracy or in Brier score "
    "(* is clear). It allows for being read daily, so `kobo compare A B` may tell two apart sooner.",
    "cost": "Cost is for one call (^ nothing is both better and cheaper).",
    "credibility": "Credibility is the chance that the agent's next answer is right, from all its variants.",
    "credit": "Credit is the share earned of the team's result (~ could be zero).",
    "vs baseline": "Vs baseline is in points of accuracy, with a 95% interval for one look.",
    "vote with/without": "Vote is the accuracy of the team's vote, with and without the agent.",
}
# A cell is None where it does not apply.
Cell = Callable[[Any], str | None]


def _shown(column: str, style: str | Callable[[float], str]) -> Cell:
    def cell(row: Any) -> str | None:
        if pd.isna(value := getattr(row, column)):
            return None
        return style(value) if callable(style) else format(value, style)

    return cell


def _against_best(row: Any) -> str | None:
    if pd.isna(row.standing) or row.standing == BEST:
        return BEST if pd.notna(row.standing) else None
    gap = f"{-row.gap:+.3f}" if pd.notna(row.brier) else f"{100 * row.gap:+.1f}"
    gap = f"{loss_ratio(row.gap):.2f}x" if row.measure == LOSS else gap
    return gap + ("*" if row.standing == TRAILS else "")


def _cost(row: Any) -> str | None:
    return dollars(row.cost_usd) + ("^" if row.is_unbeaten else " ") if pd.notna(row.cost_usd) else None


def _credibility(row: Any) -> str:
    score = (
        f"{row.credibility:.2f} ({row.low:.2f}-{row.high:.2f})" if pd.notna(row.credibility) else "unrated"
    )
    return score + ("!" if row.doubtful else "")


def _credit(row: Any) -> str | None:
    if pd.isna(row.credit) or not row.credit:
        return None
    return f"{row.credit:+.4f}" + ("" if row.credit_low > 0 or row.credit_high < 0 else "~")


def _edge(name: str) -> Cell:
    def cell(row: Any) -> str | None:
        edge, low, high = (100 * getattr(row, name + end) for end in ("", "_low", "_high"))
        return f"{edge:+.1f} ({low:+.1f}, {high:+.1f})" if pd.notna(edge) else None

    return cell


def _pair(first: str, second: str, style: str) -> Cell:
    def cell(row: Any) -> str | None:
        one, other = getattr(row, first), getattr(row, second)
        return f"{one:{style}} / {other:{style}}" if pd.notna(one) else None

    return cell


_RECORD: dict[str, Cell] = {
    "right": _shown("accuracy", ".1%"),
    "failed": lambda row: (
        f"{row.failure_rate:.1%}".replace("0.0%", "<0.1%", row.failure_rate < 0.01)
        if row.failure_rate > 0
        else None
    ),
    "Brier": _shown("brier", ".3f"),
    "error": _shown("mean_absolute_error", amount),
    "calls": _shown("n", ","),
}
_ESTIMATES: dict[str, Cell] = {
    "vs median": _shown("loss_vs_median", "{:.2f}x".format),
    "too low": _shown("too_low", ".0%"),
    **{f"{size}% held": _shown(f"coverage_{size}", ".0%") for size in RANGES},
}
_PRICE: dict[str, Cell] = {
    "cost": _cost,
    "seconds": _shown("latency_seconds", ",.1f"),
}
_MONEY = {
    "return": _shown("signed_return", "+.2%"),
    "credit for real pnl": _shown("money_credit", "+,.2f"),
    "team return with/without": _pair("team_return_with", "team_return_without", "+.2%"),
}
_DETAILS = {
    "vs team": _edge("team_edge"),
    "vote with/without": _pair("team_with", "team_without", ".1%"),
}
# A row is named for the variant in use, but these columns come from `agent_report`.
_OF_THE_AGENT = {"credit", "vs baseline", *_MONEY, *_DETAILS}


def agent_tables(
    in_use: pd.DataFrame, agents: pd.DataFrame, baseline: str | None, shows_all: bool
) -> tuple[list[str], dict[str, str]]:
    """The tables of one team's variants in use, and a sentence on each of their columns that needs one."""
    rows = in_use.merge(agents, on="agent", suffixes=("", "_of_agent"))
    columns = {"verdict": _shown("verdict", ""), **_RECORD, "vs best": _against_best, **_ESTIMATES, **_PRICE}
    columns |= {"credibility": _credibility, "credit": _credit, **_MONEY}
    if baseline or shows_all or rows["signed_return"].notna().any():
        columns["vs baseline"] = _edge("base_edge")
    if shows_all or rows["last_call_at"].max() - rows["last_call_at"].min() > _LONG_SILENCE:
        columns["last call"] = _shown("last_call_at", "%Y-%m-%d")
    cells = _cells(rows, columns | (_DETAILS if shows_all else {}))
    keys = {name: key for name, key in _KEYS.items() if name in cells}
    if (rows["name"] != rows["agent"]).any() and (whole := [name for name in cells if name in _OF_THE_AGENT]):
        keys["variants"] = f"These cover all of an agent's variants, old ones too: {', '.join(whole)}."
    return _fitted("agent", rows["name"].tolist(), cells), keys


def variant_table(variants: pd.DataFrame, shows_all: bool) -> Iterator[str]:
    """The record of each variant, for the agents that have several."""
    rows = with_names(variants[variants["agent"].duplicated(keep=False)])
    if rows.empty:
        return
    rows = rows.sort_values(["is_in_use", "last_graded_at", "success_rate"], ascending=False)
    shown = rows.head(len(rows) if shows_all else _VARIANTS_SHOWN).sort_values("agent", kind="stable")
    columns = {"judged": lambda row: "yes" if row.is_in_use else None, **_RECORD, **_ESTIMATES, **_PRICE}
    more = (
        f"--all shows {counted(len(rows) - len(shown), 'more variant')}. " if len(shown) < len(rows) else ""
    )
    tables = _fitted("variant", shown["name"].tolist(), _cells(shown, columns))
    yield "\n\n".join(tables) + f"\n{more}`kobo compare AGENT@NEW AGENT@OLD` says whether one beat another."


def _cells(rows: pd.DataFrame, columns: Mapping[str, Cell]) -> dict[str, list[str]]:
    found = {heading: [cell(row) for row in rows.itertuples()] for heading, cell in columns.items()}
    return {heading: [each or _NOTHING for each in cells] for heading, cells in found.items() if any(cells)}


def _fitted(heading: str, names: Sequence[str], cells: Mapping[str, list[str]]) -> list[str]:
    """As many tables as it takes to fit these columns, each with the names at its left."""
    names = [printable(name).replace("\n", " ") for name in names]
    name_width = max(len(each) for each in (heading, *names) if len(each) <= _NAME_WIDTH)
    left = [
        name.ljust(name_width) if len(name) <= name_width else f"{name}\n{'':{name_width}}"
        for name in (heading, "-" * name_width, *names)
    ]
    tables, lines, room = [], left, WIDTH - name_width
    for title, column in cells.items():
        width = max(map(len, (title, *column)))
        if len(_GAP) + width > room:
            tables.append(lines)
            lines, room = left, WIDTH - name_width
        justify = str.ljust if title in _TEXTS else str.rjust
        lines = [
            line + _GAP + justify(cell, width)
            for line, cell in zip(lines, (title, "-" * width, *column), strict=True)
        ]
        room -= len(_GAP) + width
    return ["\n".join(line.rstrip() for line in each) for each in (*tables, lines)]
