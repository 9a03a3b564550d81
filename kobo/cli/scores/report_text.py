"""The report laid out for a terminal: the answer, a table for each team, and the notes."""

import shlex
import textwrap
from collections.abc import Iterator, Mapping

import pandas as pd

from kobo.base.plurals_and_lists import counted, listed
from kobo.cli.options import aimed_at_workspace
from kobo.cli.output import printable
from kobo.cli.scores.report_tables import WIDTH, agent_tables, variant_table
from kobo.results.verdicts.report_sentences import team_sentences, with_names
from kobo.results.verdicts.variant_report import BEST, LEVEL
from kobo.scoring.verdicts import DROP, KEEP, UNSURE
from kobo.serving.report import Report

_AGENTS_SHOWN = 25
_NAMES_LISTED = 12
_LEADERS_LISTED = 5


def report_text(report: Report, shows_all: bool) -> str:
    teams = sorted(report.variants.groupby("team"), key=lambda team: -team[1]["n"].sum())
    answers, tables = [], []
    keys: dict[str, str] = {}
    for name, variants in teams:
        leaders = report.leaders[report.leaders["team"] == name]
        in_use = with_names(variants).query("is_in_use").sort_values(["rank", "n"], ascending=[True, False])
        title = f"{counted(len(in_use), 'agent')}, {counted(variants['n'].sum(), 'graded call')}"
        title += "".join(f", {dimension}={value}" for dimension, value in report.context.items())
        title += f", judged against {report.baseline}" if report.baseline else ""
        title = f"{name}: {title}" if len(teams) > 1 else title
        sentences = team_sentences(variants, report.changes, leaders, report.baseline)
        sentences = [
            *sentences,
            *(f"{said} `kobo route` gives the order." for team, said in report.routing if team == name),
        ]
        bullets = [*map(_bullet, sentences), *_advice_to_compare(in_use, report.context)]
        answers.append("\n".join([_wrapped(f"{title}."), *bullets]))
        shown = in_use if shows_all else _most_telling(in_use)
        blocks, used_keys = agent_tables(shown, report.agents, report.baseline, shows_all)
        keys |= used_keys
        if len(shown) < len(in_use):
            blocks[-1] += f"\nShowing {len(shown)} of {len(in_use):,} agents. --all shows the rest."
        if len(teams) > 1:
            blocks[0] = f"{_wrapped(str(name))}\n{blocks[0]}"
        tables += [*blocks, *variant_table(variants[variants["agent"].isin(shown["agent"])], shows_all)]
        tables += [*_section("Best so far in each context, which may be luck", _leaders(leaders, shows_all))]
        tables += [*_section("Why", _reasons(in_use, shows_all))]
    key = [_wrapped(" ".join(keys.values()))] if keys else []
    return "\n\n".join([*answers, *tables, *key, *_section("Notes", iter(report.notes))])


def _advice_to_compare(agents: pd.DataFrame, context: Mapping[str, str]) -> Iterator[str]:
    """The report's test allows for daily reading, which would cost someone who chooses once many cases."""
    best, level = (agents["name"][agents["standing"] == standing].tolist() for standing in (BEST, LEVEL))
    if best and level:
        flags = [part for pair in context.items() for part in ("--context", "=".join(pair))]
        command = shlex.join(["kobo", "compare", best[0], level[0], *flags])
        yield _bullet("To choose just once, which needs less evidence, compare the top two:")
        yield _wrapped(f"`{command}`", "  ", "  ")


def _most_telling(agents: pd.DataFrame) -> pd.DataFrame:
    """The agents to show of a large team: the best, those with a verdict, and then the longest records."""
    ranked = agents.assign(is_best=agents["rank"] == 1, is_decided=agents["verdict"] != UNSURE)
    ranked = ranked.sort_values(["is_best", "is_decided", "n"], ascending=False)
    return agents[agents.index.isin(ranked.index[:_AGENTS_SHOWN])]


def _leaders(leaders: pd.DataFrame, shows_all: bool) -> Iterator[str]:
    """Who leads where, for each dimension whose values have different leaders."""
    for dimension, rows in leaders.groupby("dimension"):
        by_leader = sorted(rows.groupby("leader")["value"], key=lambda each: -len(each[1]))
        for leader, values in by_leader[: None if shows_all else _LEADERS_LISTED] * (len(by_leader) > 1):
            where = listed(values.tolist(), len(values) if shows_all else _NAMES_LISTED)
            yield f"{leader} on {dimension}: {where}."


def _reasons(agents: pd.DataFrame, shows_all: bool) -> Iterator[str]:
    for verdict in (KEEP, DROP, UNSURE):
        for reason, names in agents[agents["verdict"] == verdict].groupby("reason", sort=False)["name"]:
            who = listed(names.tolist(), len(names) if shows_all else _NAMES_LISTED)
            yield f"{verdict.capitalize()} ({reason}): {who}."


def _section(heading: str, items: Iterator[str]) -> Iterator[str]:
    if bullets := [*map(_bullet, items)]:
        yield "\n".join([heading, *bullets])


def _wrapped(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        printable(aimed_at_workspace(text)),
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _bullet(text: str) -> str:
    return _wrapped(text, "- ", "  ")
