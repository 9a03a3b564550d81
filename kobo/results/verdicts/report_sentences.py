"""The report's answer in plain sentences: whom to use, keep and drop, what changed, and what to collect."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from kobo.base.plurals_and_lists import counted, listed
from kobo.results.numbers.estimate_sentences import estimate_sentences
from kobo.results.verdicts.agent_changes import change_in_words
from kobo.results.verdicts.attempts import LOSS
from kobo.results.verdicts.variant_report import BEST, LEVEL, TRAILS
from kobo.scoring import verdicts
from kobo.scoring.intervals import wilson_interval
from kobo.scoring.numbers.losses import loss_ratio
from kobo.scoring.verdicts import DROP, KEEP, UNSURE

# Names beyond this many characters are left to the table.
_LIST_CHARACTERS = 60
_VERDICT_LIST_CHARACTERS = 140
_SHOWN = 2
# A change that was found longer before the latest call is history.
_NEWS = pd.Timedelta(days=365)
_FEW_FAILURES, _MANY_FAILURES = 0.005, 0.1
# A further trade is worth a line only if it costs at most this share of the last.
_NEXT_TRADE = 0.6
_FRACTIONS = dict(
    enumerate(
        ("half", "a third of", "a quarter of", "a fifth of", "a sixth of", "a seventh of", "an eighth of"), 2
    )
)
_WHY_DROP = {
    "trails the team": "clearly behind the average of the rest",
    "does worse than the baseline": "clearly worse than {baseline}",
}
_WHAT_TO_COLLECT = {
    verdicts.NO_GRADE: "Record outcomes or grades for {names}: nothing is graded yet.",
    verdicts.IN_DOUBT: "Mend the doubtful grades of {names}. The notes say how.",
    verdicts.NOTHING_TO_COMPARE: "Run another agent on the same questions as {names}, or import the right "
    "answers, so that there is something to compare with.",
}
_ADD_A_RIVAL = (
    "To get a verdict on {names}, run another agent on the same questions. A simple rule will do, such as "
    "repeating the last value."
)


def team_sentences(
    variants: pd.DataFrame, changes: pd.DataFrame, leaders: pd.DataFrame, baseline: str | None
) -> list[str]:
    """The sentences on one team, from `with_estimates`, `agent_changes` and `context_leaders`."""
    variants = with_names(variants)
    agents = variants.query("is_in_use").sort_values(["rank", "n"], ascending=[True, False])
    best = next(agents[agents["standing"] == BEST].itertuples(), None)
    return [
        *(_best(best, agents) if best else ()),
        *_keep_and_drop(agents, baseline),
        *(_trades(best, variants) if best else ()),
        *estimate_sentences(agents[agents["too_low"].notna()]),
        *_failures(agents),
        *_new_variants(agents, variants),
        *_reversals(leaders),
        *_changes(agents, changes),
        *_next_steps(agents[agents["verdict"] == UNSURE], len(agents)),
    ]


def with_estimates(variants: pd.DataFrame, estimates: pd.DataFrame) -> pd.DataFrame:
    """Rows of `variant_report`, with the columns of `estimate_report`."""
    return variants.merge(estimates.drop(columns="n"), how="left", on=["agent", "variant"])


def with_names(variants: pd.DataFrame) -> pd.DataFrame:
    """Add each variant's `name`: AGENT@VARIANT where the agent has several, and otherwise AGENT."""
    is_one_of_several = variants["agent"].duplicated(keep=False) & variants["variant"].notna()
    return variants.assign(
        name=variants["agent"].mask(is_one_of_several, variants["agent"] + "@" + variants["variant"])
    )


def dollars(amount: float) -> str:
    """An amount with two significant figures at least, and never an exponent."""
    return f"${amount:,.{max(2, 1 - math.floor(math.log10(amount or 1)))}f}"


def _best(best: Any, agents: pd.DataFrame) -> Iterator[str]:
    record = f"right {best.success_rate:.0%} of the time"
    record += ", counting failures," if best.failure_rate > _FEW_FAILURES else ""
    if pd.notna(best.brier):
        record = f"a forecast error (Brier score) of {best.brier:.3f}"
    elif best.measure == LOSS and pd.notna(best.loss_vs_median):
        record = f"{best.loss_vs_median:.2f} times the loss of the team's median"
    record += f" on {counted(best.n, 'call')}"
    record += f", at {dollars(best.cost_usd)} a call" if pd.notna(best.cost_usd) else ""
    if best.verdict == KEEP:
        yield f"Use {best.name}. It does best: {record}."
    elif best.verdict == DROP:
        yield f"Rely on none of these. Even {best.name}, the best, does badly: {record}."
    else:
        yield f"If you must choose today, use {best.name}. It leads so far: {record}."
    level, trailing = (agents[agents["standing"] == standing] for standing in (LEVEL, TRAILS))
    parts = [f"Not yet shown to trail it: {_names(level)}."] if len(level) else []
    if len(trailing):
        who = _names(trailing) if len(trailing) <= _SHOWN else f"{len(trailing)} others"
        parts.append(f"Clearly behind it: {who}.")
    yield from [" ".join(parts)] if parts else []


def _keep_and_drop(agents: pd.DataFrame, baseline: str | None) -> Iterator[str]:
    against = baseline or "any fixed answer"
    kept, dropped = (agents[agents["verdict"] == verdict] for verdict in (KEEP, DROP))
    if len(kept):
        is_by_team = kept["reason"].eq("beats the rest of the team").any()
        who = _names(kept, _VERDICT_LIST_CHARACTERS)
        yield f"Keep {who}: clearly better than {'the average of the rest' if is_by_team else against}."
    for reason, rows in dropped.groupby("reason"):
        worst_first = _names(rows[::-1], _VERDICT_LIST_CHARACTERS)
        yield f"Drop {worst_first}: {_WHY_DROP[str(reason)].format(baseline=against)}."
    if kept.empty and dropped.empty and agents["n"].any():
        yield "There is not enough evidence yet to keep or drop any agent."


def _trades(best: Any, variants: pd.DataFrame) -> Iterator[str]:
    cheaper = variants[variants["is_unbeaten"] & ~(variants["cost_usd"] >= best.cost_usd)]
    worth_a_line: list[Any] = []
    for row in cheaper.sort_values("cost_usd", ascending=False).itertuples():
        if not worth_a_line or row.cost_usd < _NEXT_TRADE * worth_a_line[-1].cost_usd:
            worth_a_line.append(row)
    if worth_a_line and pd.isna(best.cost_usd):
        yield f"The log gives no cost for {best.name}, so it may or may not be the cheapest."
    for row in worth_a_line[: _SHOWN + 1]:
        if pd.notna(row.brier) and pd.notna(best.brier):
            gap = f"{abs(row.gap):.3f} {'worse' if row.gap < 0 else 'better'} in Brier score"
        elif row.measure == LOSS:
            gap = f"at {loss_ratio(row.gap):.2f} times the loss, and"
        else:
            points = round(100 * row.gap)
            gap = (
                f"{counted(abs(points), 'point')} {'lower' if points < 0 else 'higher'}"
                if points
                else "as accurate"
            )
        if pd.isna(best.cost_usd):
            yield f"If cost matters: {row.name} is {gap} at {dollars(row.cost_usd)} a call."
        else:
            yield f"To spend less: {row.name} is {gap} at {_share_of_cost(row.cost_usd / best.cost_usd)}."


def _share_of_cost(share: float) -> str:
    if not share:
        return "no cost"
    times = round(1 / share)
    if times in _FRACTIONS and abs(share * times - 1) < 0.1:
        return f"{_FRACTIONS[times]} the cost"
    return f"{share:.0%} of the cost" if share >= 0.01 else "under 1% of the cost"


def _failures(agents: pd.DataFrame) -> Iterator[str]:
    failing = agents[agents["failure_rate"] >= _MANY_FAILURES].sort_values("failure_rate", ascending=False)
    if len(failing):
        rates = [f"{row.name} ({row.failure_rate:.0%})" for row in failing.itertuples()]
        yield f"Calls often fail for {listed(rates, _SHOWN)}."


def _new_variants(agents: pd.DataFrame, variants: pd.DataFrame) -> Iterator[str]:
    """The variants in use whose accuracy is far from that of the one before, on its own questions."""
    pairs = agents.merge(variants, on="agent", suffixes=("", "_before"))
    pairs = pairs[pairs["last_graded_at_before"] < pairs["last_graded_at"]]
    pairs = pairs.sort_values("last_graded_at_before").drop_duplicates("agent", keep="last")
    (low, high), (low_before, high_before) = (
        wilson_interval(pairs[f"success_rate{end}"], pairs[f"n{end}"]) for end in ("", "_before")
    )
    for row in (
        pairs[(high < low_before) | (low > high_before)].nsmallest(_SHOWN, "success_rate").itertuples()
    ):
        yield (
            f"{row.name} is right {row.success_rate:.0%} of the time, against {row.success_rate_before:.0%} "
            f"for {row.name_before} before it. Check that their questions were alike."
        )


def _changes(agents: pd.DataFrame, changes: pd.DataFrame) -> Iterator[str]:
    """The latest change of each variant in use, unless it has passed."""
    latest = changes.merge(agents[["agent", "variant"]]).sort_values("found_at", ascending=False)
    latest = latest.drop_duplicates("agent").query("has_held")
    news = latest[latest["found_at"] > agents["last_graded_at"].max() - _NEWS].head(_SHOWN)
    yield from map(change_in_words, news.itertuples())
    if len(latest) > len(news):
        earlier = counted(len(latest) - len(news), "agent")
        yield f"{earlier} may have changed earlier: see `kobo show agent_changes`."


def _reversals(leaders: pd.DataFrame) -> Iterator[str]:
    for row in leaders[leaders["riser"].notna()].nlargest(_SHOWN, "lead").itertuples():
        where = f"{row.dimension}={row.value}"
        yield f"On {where} the order changes: {row.riser} clearly beats {row.overtaken}."


def _next_steps(undecided: pd.DataFrame, team_size: int) -> Iterator[str]:
    for reason, advice in _WHAT_TO_COLLECT.items():
        if len(rows := undecided[undecided["reason"] == reason]):
            if reason == verdicts.NOTHING_TO_COMPARE and (rows["measure"] == LOSS).all():
                advice = _ADD_A_RIVAL
            yield advice.format(names=_names(rows))
    waiting = undecided[
        ~undecided["reason"].isin([*_WHAT_TO_COLLECT, verdicts.CHEAP, verdicts.IS_THE_BASELINE])
    ]
    if len(waiting):
        who = "all of them" if 1 < len(waiting) == team_size else _names(waiting)
        advice = f"Collect more graded calls from {who}, on the same questions."
        if waiting["calls_to_go"].notna().any():
            nearest = waiting.loc[waiting["calls_to_go"].idxmin()]
            about = max(int(float(f"{nearest['calls_to_go']:.1g}")), 10)
            whose = f" from {nearest['name']}" if len(waiting) > 1 else ""
            advice += f" At this pace, about {about:,} more{whose} would give it a verdict."
        yield advice if team_size > 1 else advice.replace(", on the same questions", "")


def _names(agents: pd.DataFrame, characters: int = _LIST_CHARACTERS) -> str:
    fitting = int(((agents["name"].str.len() + 2).cumsum() <= characters).sum())
    return listed(agents["name"].tolist(), max(fitting, 1))
