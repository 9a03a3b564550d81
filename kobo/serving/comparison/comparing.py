"""Deciding which of two sides is better, and where the gap comes from."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from kobo.base.plurals_and_lists import counted, listed
from kobo.results.credibility.scorer import checked_context
from kobo.results.numbers.forecasts import losses_of
from kobo.results.verdicts.attempts import ACCURACY, BRIER, LOSS
from kobo.scoring.numbers.losses import leads, like_for_like
from kobo.scoring.paired_differences import brier_reach, mcnemar_interval, paired_interval, questions_needed
from kobo.serving.comparison.result import Comparison, ContextGap, DifferingQuestion
from kobo.serving.comparison.shared_questions import AllAttempts, SharedQuestions, shared_questions
from kobo.serving.comparison.sides import Side, sides_named
from kobo.serving.published import Published
from kobo.settings import ReportSettings

# Means of the same numbers in another order differ in their last bits, which must not count as a win.
_DIGITS = 12


def compare(published: Published, a: str, b: str, context: Mapping[str, object] | None = None) -> Comparison:
    """Compare AGENT or AGENT@VARIANT with another, on the questions of this context that both answered."""
    everyone, rules = published.once(AllAttempts), published.snapshot.settings.report
    sides = sides_named(a, b, everyone.variants)
    shared = shared_questions(everyone, *sides, rules).within(checked_context(context))
    measure = BRIER if _states_probabilities(shared.a) and _states_probabilities(shared.b) else ACCURACY
    if shared.a["is_number"].all():
        measure, losses = LOSS, (losses_of(shared.a), losses_of(shared.b))
        (of_a, of_b), gains = like_for_like(*losses), leads(*losses).round(_DIGITS)
    else:
        of_a, of_b = _scores(shared.a, measure), _scores(shared.b, measure)
        gains = (of_b - of_a if measure == BRIER else of_a - of_b).round(_DIGITS)
    n, difference = len(gains), round(float(gains.mean()), _DIGITS) + 0.0
    is_right_or_wrong = measure == ACCURACY and bool(np.isin(gains, (-1, 0, 1)).all())
    shortage = _shortage(shared.periods, is_right_or_wrong, rules)
    if shortage:
        low, high = -1.0, 1.0
    elif is_right_or_wrong:
        low, high = mcnemar_interval(gains, shared.periods, rules.verdict_level)
    else:
        reach = brier_reach(of_a, of_b) if measure == BRIER else float(np.abs(gains).max())
        low, high = paired_interval(gains, shared.periods, rules.verdict_level, reach or 1)
    better = a if low > 0 else b if high < 0 else None
    can_plan = better is None and difference != 0 and not shortage
    return Comparison(
        a=a,
        b=b,
        better=better,
        n=n,
        measure=measure,
        difference=difference,
        low=low,
        high=high,
        wins=int((gains > 0).sum()),
        losses=int((gains < 0).sum()),
        ties=int((gains == 0).sum()),
        more_questions=questions_needed(n, difference, low, high, rules.verdict_level) if can_plan else None,
        accuracy_a=float(shared.a["grade"].mean()),
        accuracy_b=float(shared.b["grade"].mean()),
        brier_a=float(of_a.mean()) if measure == BRIER else None,
        brier_b=float(of_b.mean()) if measure == BRIER else None,
        loss_a=_stated_mean(pd.Series(of_a)) if measure == LOSS else None,
        loss_b=_stated_mean(pd.Series(of_b)) if measure == LOSS else None,
        failures_a=int((shared.a["failed"] > 0).sum()),
        failures_b=int((shared.b["failed"] > 0).sum()),
        cost_usd_a=_stated_mean(shared.a["cost_usd"]),
        cost_usd_b=_stated_mean(shared.b["cost_usd"]),
        latency_seconds_a=_stated_mean(shared.a["latency_seconds"]),
        latency_seconds_b=_stated_mean(shared.b["latency_seconds"]),
        notes=[*filter(None, [shortage]), *_notes(shared, sides, everyone, measure)],
        by_context=_gaps_by_context(shared.contexts, gains, rules.min_observations),
        questions=_differing_questions(shared, (a, b), (of_a, of_b), gains),
    )


def _states_probabilities(results: pd.DataFrame) -> bool:
    return bool(results["has_probability"].any() and not results["lacks_probability"].any())


def _scores(results: pd.DataFrame, measure: str) -> np.ndarray:
    # Only a failure lacks a Brier score here, on a question that nobody forecast.
    return (results["brier"].fillna(1) if measure == BRIER else results["grade"]).to_numpy(float)


def _stated_mean(amounts: pd.Series) -> float | None:
    return float(amounts.mean()) if amounts.count() else None


def _shortage(periods: np.ndarray, is_right_or_wrong: bool, rules: ReportSettings) -> str | None:
    """Why these questions are too few for any interval, if they are."""
    n, period_count = len(periods), len(np.unique(periods))
    if is_right_or_wrong and period_count == n:
        # McNemar's test is exact, however few they are.
        return None
    if n < rules.min_observations:
        return f"That is too few to judge. It takes at least {rules.min_observations} questions."
    if period_count < rules.min_periods:
        return (
            f"They fall in only {counted(period_count, 'period')}, and it takes {rules.min_periods} to "
            "judge. Calls share their luck within a period, which is a day, or two horizons on a market."
        )
    return None


def _notes(
    shared: SharedQuestions, sides: tuple[Side, Side], everyone: AllAttempts, measure: str
) -> Iterator[str]:
    for side, results, unshared in zip(sides, (shared.a, shared.b), shared.unshared, strict=True):
        is_part = side.variants != everyone.variants[side.agent]
        if side.is_whole_agent and (is_part or len(side.variants) > 1):
            names = listed([variant or "(no variant)" for variant in sorted(side.variants)])
            yield f"{side.name} stands for its calls as {names}. Write {side.name}@VARIANT for one variant."
        if unshared:
            yield f"Left out: {counted(unshared, 'question')} that only {side.name} answered."
        if doubtful := int(results["is_doubtful"].sum()):
            yield f"{doubtful:,} of the grades of {side.name} are doubtful. `kobo report` says why."
    if measure == ACCURACY and (shared.a["has_probability"].any() or shared.b["has_probability"].any()):
        yield "Only some of these calls state a probability, so the finding rests on accuracy."
    if measure == BRIER and (shared.a["failed"].any() or shared.b["failed"].any()):
        yield "A failed call counts as certain and wrong, which is a Brier score of 1."
    if measure != LOSS and (numbers := int(shared.a["is_number"].sum())):
        yield (
            f"Numbers are {numbers:,} of these questions, and count only as within their tolerance or not. "
            "Give them a context of their own to compare them by loss."
        )
    if measure == LOSS and (unlike := int((abs(shared.a["levels"] - shared.b["levels"]) > 0).sum())):
        yield f"On {counted(unlike, 'question')} they give different levels, so only their estimates count."


def _gaps_by_context(contexts: pd.DataFrame, gains: np.ndarray, fewest: int) -> list[ContextGap]:
    """Each value that has enough questions and not all of them, from a's best part to b's."""
    results = pd.DataFrame({"gain": gains, "win": gains > 0, "loss": gains < 0}, contexts.index)
    gaps = []
    for name, values in contexts.items():
        groups = results.assign(value=values).groupby(values.str.casefold())
        totals = groups.agg(
            value=("value", "first"),
            n=("gain", "size"),
            gain=("gain", "sum"),
            wins=("win", "sum"),
            losses=("loss", "sum"),
        )
        gaps += [
            ContextGap(str(name), value, n, gain / n, gain / len(gains), wins, losses)
            for value, n, gain, wins, losses in totals.itertuples(index=False)
            if fewest <= n < len(gains)
        ]
    return sorted(gaps, key=lambda gap: -gap.part)


def _differing_questions(
    shared: SharedQuestions, names: tuple[str, str], scores: tuple[np.ndarray, np.ndarray], gains: np.ndarray
) -> list[DifferingQuestion]:
    """The largest differences first."""
    rows = np.argsort(-np.abs(gains), kind="stable")[: np.count_nonzero(gains)]
    questions = shared.questions.iloc[rows]
    columns = (
        questions["question"].tolist(),
        [text if isinstance(text, str) else None for text in questions["text"]],
        [names[0] if gain > 0 else names[1] for gain in gains[rows]],
        # A failure has no loss, and JSON has no NaN.
        *([None if np.isnan(score) else score for score in each[rows].tolist()] for each in scores),
        *((results["failed"].to_numpy()[rows] > 0).tolist() for results in (shared.a, shared.b)),
    )
    return [DifferingQuestion(*row) for row in zip(*columns, strict=True)]
