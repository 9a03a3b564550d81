"""The report laid out for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from tabulate import tabulate

from kobo.base.plurals_and_lists import counted, listed
from kobo.cli.output import printable
from kobo.scoring.verdicts import DROP, KEEP, UNSURE

_WIDTH = 120
_AGENTS_SHOWN = 25
_NAMES_PER_VERDICT = 12
# A longer text wraps inside its cell.
_NAME_WIDTH = 28
_BASELINE_WIDTH = 16
_VARIANT_WIDTH = 48
_NOTHING = "-"
_OPTIONAL_COLUMNS = (
    ("credit for real pnl", "money_credit", "+,.2f"),
    ("team's paper return with it", "team_return_with", "+.2%"),
    ("without it", "team_return_without", "+.2%"),
    ("USD a call", "cost_usd", ",.3g"),
    ("seconds a call", "latency_seconds", ",.2f"),
)
_SCORES_KEY = (
    "Credibility is the chance that the next call is right; `kobo credibility AGENT` shows its steps. Edges "
    "are points of accuracy on the same questions, over the best constant answer and over the other agents."
)
_RESULTS_KEY = (
    "Return is the mean signed return. Credit is the mean Shapley share of the gain in the team's Brier "
    "score (~ cannot be told from zero). Team is the accuracy of its vote with / without the agent."
)


def report_text(agents: pd.DataFrame, by_context: pd.DataFrame, notes: Sequence[str], shows_all: bool) -> str:
    blocks = []
    if len(agents):
        shown = agents if shows_all else _most_telling(agents)
        heading = f"{counted(len(agents), 'agent')}, {counted(agents['n'].sum(), 'graded call')}."
        if len(shown) < len(agents):
            heading += f" Showing {len(shown)}, by verdict and length of record. --all shows the rest."
        rows = list(shown.itertuples())
        blocks = [
            _wrapped(heading),
            _table([_scores(row) for row in rows]) + "\n" + _wrapped(_SCORES_KEY),
            _table([_results(row) for row in rows]) + "\n" + _wrapped(_RESULTS_KEY),
            *_money_and_time(shown),
            *_variants(shown, by_context),
            "\n".join(["Verdicts", *map(_bullet, _verdicts(agents, shows_all))]),
        ]
    if notes:
        blocks.append("\n".join(["Notes", *map(_bullet, notes)]))
    return "\n\n".join(blocks)


def _most_telling(agents: pd.DataFrame) -> pd.DataFrame:
    """The agents to show of a large team: those with a verdict first, then the longest records."""
    ranked = agents.assign(is_decided=agents["verdict"] != UNSURE).sort_values(
        ["is_decided", "n", "calls"], ascending=False
    )
    return agents.loc[ranked.index[:_AGENTS_SHOWN].sort_values()]


def _scores(row: Any) -> dict[str, str]:
    score = (
        f"{row.credibility:.2f} ({row.low:.2f}-{row.high:.2f})" if pd.notna(row.credibility) else "unrated"
    )
    return {
        "agent": _cell(row.agent, _NAME_WIDTH),
        "credibility": score + ("!" if row.doubtful else ""),
        "graded": f"{row.n:,}",
        "edge on baseline": _edge(row.base_edge, row.base_edge_low, row.base_edge_high),
        "edge on team": _edge(row.team_edge, row.team_edge_low, row.team_edge_high),
        "verdict": row.verdict,
    }


def _results(row: Any) -> dict[str, str]:
    is_null_player = pd.notna(row.credit) and not (row.credit_low > 0 or row.credit_high < 0)
    has_team = pd.notna(row.team_with)
    return {
        "agent": _cell(row.agent, _NAME_WIDTH),
        "right": _number(row.accuracy, ".1%"),
        "baseline": _cell(row.baseline, _BASELINE_WIDTH) if pd.notna(row.baseline) else _NOTHING,
        "return": _number(row.signed_return, "+.2%"),
        "credit": _number(row.credit, "+.4f") + ("~" if is_null_player else ""),
        "team": f"{row.team_with:.1%} / {row.team_without:.1%}" if has_team else _NOTHING,
        "failed": _number(row.failure_rate, ".1%"),
        "last call": _number(row.last_call_at, "%Y-%m-%d"),
    }


def _money_and_time(agents: pd.DataFrame) -> Iterator[str]:
    """A table of the figures that only some workspaces record, if this one has any."""
    figures = {
        heading: [_number(value, style) for value in agents[column]]
        for heading, column, style in _OPTIONAL_COLUMNS
        if agents[column].notna().any()
    }
    if figures:
        names = [_cell(name, _NAME_WIDTH) for name in agents["agent"]]
        yield _table(pd.DataFrame({"agent": names, **figures}).to_dict("records"))


def _variants(agents: pd.DataFrame, by_context: pd.DataFrame) -> Iterator[str]:
    """A table of each variant's accuracy, for the agents that have more than one variant."""
    variants = agents[["agent"]].merge(by_context[by_context["dimension"] == "variant"])
    rows = [
        {
            "agent": _cell(row.agent, _NAME_WIDTH),
            "variant": _cell(row.value, _VARIANT_WIDTH),
            "right": f"{row.accuracy:.1%}",
            "graded": f"{row.n:,}",
        }
        for row in variants[variants["agent"].duplicated(keep=False)].itertuples()
    ]
    if rows:
        yield _table(rows)


def _verdicts(agents: pd.DataFrame, shows_all: bool) -> Iterator[str]:
    for verdict in (KEEP, DROP, UNSURE):
        for reason, names in agents[agents["verdict"] == verdict].groupby("reason", sort=False)["agent"]:
            who = listed(names.tolist(), len(names) if shows_all else _NAMES_PER_VERDICT)
            yield f"{verdict.capitalize()} ({reason}): {who}."


def _edge(edge: float, low: float, high: float) -> str:
    return f"{100 * edge:+.1f} ({100 * low:+.1f}, {100 * high:+.1f})" if pd.notna(edge) else _NOTHING


def _number(value: Any, style: str) -> str:
    return format(value, style) if pd.notna(value) else _NOTHING


def _cell(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width)


def _table(rows: list[dict[str, str]]) -> str:
    sides = [
        "left" if name in ("agent", "variant", "credibility", "baseline", "credit", "verdict") else "right"
        for name in rows[0]
    ]
    return tabulate(rows, headers="keys", disable_numparse=True, colalign=sides)


def _wrapped(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        printable(text), _WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _bullet(text: str) -> str:
    return _wrapped(text, "- ", "  ")
