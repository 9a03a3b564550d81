"""The notes under `kobo report`: doubtful grades, a baseline that won, and data that is missing."""

from collections.abc import Iterator

import pandas as pd

from kobo.base.plurals_and_lists import counted, listed
from kobo.records.call_summary import STATES, account_of
from kobo.records.field_rules import UNATTRIBUTED
from kobo.records.limits import MAX_AMOUNT
from kobo.records.typed_records import Call
from kobo.results.amounts import is_too_large
from kobo.results.verdicts.attempts import LOSS
from kobo.scoring.credibility.track_records import UNKNOWN_REGIME
from kobo.warehouse.snapshot import Snapshot

_BASELINES_NAMED = 3
# A wide interval beside a long record needs explaining once each observation takes this many calls.
_THIN_RECORD_CALLS = 10
_AMOUNTS = {
    "recorded_decisions": {"pnl": "pnl", "size": "size", "market_return": "return from prices"},
    "calls": {
        **{name: name.partition("_")[0] for name in Call.amounts()},
        "market_return": "return from prices",
    },
}
_LEFT_OUT = {
    "late": "made after the result was known",
    "ungradable": (
        "that cannot be graded (no side taken, no price move, an untried option, or a stray outcome)"
    ),
    "replay": "replayed, which a model may remember (the setting credibility.count_replays counts them)",
}


def report_notes(snapshot: Snapshot, agents: pd.DataFrame, questions: pd.DataFrame) -> list[str]:
    """Every note that applies to these rows of `agent_report` and `questions`, in the order of printing."""
    tables = map(snapshot.table, ("market_regimes", "credit_by_agent"))
    return [*_notes_on_agents(agents, questions, *tables), *amounts_left_out(snapshot)]


def _notes_on_agents(
    agents: pd.DataFrame, questions: pd.DataFrame, regimes: pd.DataFrame, credit: pd.DataFrame
) -> list[str]:
    if agents.empty:
        return ["There are no calls yet. Add some with `kobo import calls FILE`."]
    return [
        *_call_counts(agents),
        *_doubtful_grades(agents),
        *_doubtful_outcomes(questions),
        *_unattributed_pnl(credit),
        *_baselines(agents),
        *_thin_records(agents),
        *_missing_data(agents, questions, regimes),
    ]


def amounts_left_out(snapshot: Snapshot) -> Iterator[str]:
    """A warning that names the stored amounts that are too large to be summed, if there are any."""
    found: list[str] = []
    for table, words in _AMOUNTS.items():
        rows = snapshot.table(table, ["question", *words])
        # The results of an earlier release lack some of these columns.
        for name in rows.columns.intersection(list(words)):
            found += [f"the {words[name]} of {each}" for each in rows["question"][is_too_large(rows[name])]]
    if found:
        yield (
            f"Warning: amounts beyond {MAX_AMOUNT:g} are left out: {listed(list(dict.fromkeys(found)))}. "
            "Import the right values, or take their import back with `kobo undo`."
        )


def _call_counts(agents: pd.DataFrame) -> Iterator[str]:
    # The results of an earlier release do not have these counts.
    if agents["further_samples"].notna().all():
        counts = agents.rename(columns={"n": "graded", "further_samples": "sample"}).sum(numeric_only=True)
        ends = account_of({state: int(counts[state]) for state in STATES if state in counts})
        yield f"Of {int(counts['calls']):,} recorded, {ends}."


def _doubtful_outcomes(questions: pd.DataFrame) -> Iterator[str]:
    doubted = questions[questions["outcome_doubt"].notna()]
    if len(doubted):
        names = listed(
            [f'"{row.outcome}" for {row.question} ({row.outcome_doubt})' for row in doubted.itertuples()]
        )
        yield f"Check these outcomes, and import any that you mend: {names}."


def _doubtful_grades(agents: pd.DataFrame) -> Iterator[str]:
    doubted = agents[agents["doubtful"] > 0].sort_values("doubtful", ascending=False)
    if len(doubted):
        names = listed([f"{row.agent} ({row.doubtful:,} of {row.n:,})" for row in doubted.itertuples()])
        yield (
            "Warning (!): some imported grades are doubtful, as they contradict another grade of the same "
            f"answer, the outcome or the prices: {names}. To settle market calls, import each "
            "symbol's prices and run `kobo report --regrade --horizon-days N`. Calls that prices do not "
            "cover keep their grades."
        )


def _unattributed_pnl(credit: pd.DataFrame) -> Iterator[str]:
    money = credit.query("game == 'threshold' and unit == 'money' and not is_paper")
    if left := money.loc[money["agent"] == UNATTRIBUTED, "total"].sum():
        yield (
            f"Real pnl totals {money['total'].sum():+,.2f}. Of that, {left:+,.2f} is in no agent's credit: "
            "it came from decisions that the team's support was too weak to carry."
        )


def _baselines(agents: pd.DataFrame) -> Iterator[str]:
    compared = agents[agents["base_edge"].notna()]
    beaten = compared[compared["base_edge"].round(9) < 0]
    if len(beaten):
        names = " or ".join(
            f'"{name}"' for name in beaten["baseline"].value_counts().index[:_BASELINES_NAMED]
        )
        if len(beaten) < len(compared):
            who = f"{len(beaten):,} of {counted(len(compared), 'agent')} ({listed(beaten['agent'].tolist())})"
        else:
            who = "every agent"
        yield f"The baseline {names} did better than {who} on the agent's own questions."
        if beaten["brier"].notna().any():
            yield "That is in accuracy. A forecaster's verdict rests on its Brier score, which sees more."
    lacks_baseline = (agents["n"] > 0) & agents["base_edge"].isna() & agents["baseline"].isna()
    if unknown := int((lacks_baseline & (agents["measure"] != LOSS)).sum()):
        yield (
            f"There is no baseline for {counted(unknown, 'agent')}: the questions have grades, but no "
            "outcome to try a fixed answer on."
        )


def _thin_records(agents: pd.DataFrame) -> Iterator[str]:
    if thin := int((agents["effective_n"] * _THIN_RECORD_CALLS < agents["n"]).sum()):
        yield (
            f"The calls of {counted(thin, 'agent')} are old or overlap, so they say less about the next call "
            "than their number suggests. The credibility interval is wide for that reason."
        )


def _missing_data(agents: pd.DataFrame, questions: pd.DataFrame, regimes: pd.DataFrame) -> Iterator[str]:
    waiting = counted(agents["open"].sum(), "call")
    if agents["open"].any() and not agents["n"].any():
        yield (
            f"No outcomes yet for {waiting}, so nobody is rated. Add them with `kobo import outcomes FILE`, "
            "or import the calls again with their grades."
        )
    elif agents["open"].any():
        yield f"Still waiting for an outcome: {waiting}."
    if len(agents) == 1:
        yield "There is only one agent, so there is no team to compare it with."
    for state, why in _LEFT_OUT.items():
        if agents[state].any():
            yield f"Left out: {counted(agents[state].sum(), 'call')} {why}."
    uncalled = questions.loc[(questions["call_count"] == 0) & questions["outcome"].notna(), "question"]
    if len(uncalled):
        yield f"Outcomes of questions that nobody called, perhaps a mistyped id: {listed(uncalled.tolist())}."
    if len(twins := agents.loc[agents["agent"].str.casefold().duplicated(keep=False), "agent"]):
        yield f"These names differ only by case, and count as different agents: {listed(sorted(twins))}."
    called = questions[questions["call_count"] > 0]
    is_up_or_down = agents["baseline"].isin(("always up", "always down")).any()
    priced = called.groupby("symbol")["market_return"].count()
    if unpriced := priced.index[priced == 0].tolist():
        yield (
            f"No prices cover a whole horizon yet for {listed(unpriced)}. "
            "Add them with `kobo import prices FILE`, or wait for the horizon to end."
        )
    elif priced.empty and is_up_or_down:
        yield (
            "No prices stand behind these market calls, so there is no signed return. "
            "That needs a symbol and horizon_days on each question, and `kobo import prices FILE`."
        )
    if (len(priced) or is_up_or_down) and (regimes["regime"].fillna(UNKNOWN_REGIME) == UNKNOWN_REGIME).all():
        yield (
            "No market data (S&P 500, VIX and Fed Funds are all needed), so the regime is unknown. "
            "If it matters to your calls, use `kobo import market` or set FRED_API_KEY."
        )
