"""When the team's answer may stand without a person, and what each alpha would have let through."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.forecasts.abstention import DOMAIN_COLUMN
from kobo.results.forecasts.past_pools import PastPools
from kobo.results.forecasts.stored_mixes import THIN_COLUMN
from kobo.results.grouping import Coded, rows_by
from kobo.results.plotting import BLUE, GREY, RED, as_png, new_axes
from kobo.results.positions import places_of
from kobo.results.table import Column, Highlights, Table
from kobo.results.teams import TEAM_COLUMN
from kobo.scoring.forecasts.abstention import THRESHOLDS
from kobo.scoring.forecasts.team_certificate import AnswerRecord, Certificate, lowest_tested
from kobo.scoring.running_sums import ratio
from kobo.settings import AbstentionSettings, Settings

ALPHAS = (0.01, 0.02, 0.05, 0.10, 0.15, 0.20, 0.30)
_NEWCOMERS = "Too much of this answer comes from agents with almost no record to trust it without you."
_NO_THRESHOLD = "The outcomes so far do not show that such answers are wrong rarely enough to go without you."

POOL_CERTIFICATES = Table(
    "pool_certificates",
    "For each α, today's threshold for a team's answers, and what it would have let through so far.",
    [
        TEAM_COLUMN,
        DOMAIN_COLUMN,
        THIN_COLUMN,
        Column("alpha", float, "The highest error rate allowed among the answered questions."),
        Column("is_in_force", bool, "Whether the settings give this α to the domain."),
        Column(
            "threshold", float, "The least probability that is answered today. Empty if none is certified."
        ),
        Column("questions", int, "How many questions were pooled."),
        Column("answered", int, "How many reached the threshold that was certified when they were asked."),
        Column("settled", int, "How many of those have an outcome."),
        Column("wrong", float, "How many of those were wrong."),
        Column("reason", "str", "A sentence that says why a threshold is or is not certified."),
    ],
    key=["team", "domain", "is_thin", "alpha"],
    checks=Suite(required=["reason"], shares=["alpha", "threshold"], ordered=[("answered", "questions")]),
    highlights=Highlights(order="questions desc, domain", rows="is_in_force", own_prose=["reason"]),
)


@dataclass(frozen=True)
class Certified:
    # For each question.
    is_answered: np.ndarray
    reasons: list[str]
    table: pd.DataFrame


def certify_answers(
    past: PastPools,
    probability: np.ndarray,
    chosen: np.ndarray,
    versions: pd.DataFrame,
    settings: AbstentionSettings,
) -> Certified:
    """Judge each question's `chosen` option by the threshold that was certified when it was asked."""
    poll, ballots = past.poll, past.poll.ballots
    # An answer that rests on newcomers is neither let through nor counted as evidence.
    sureness = probability[chosen] * ~past.has_newcomers
    # A grade in doubt cannot support a guarantee.
    is_doubtful = ballots.by_question(poll.calls["is_doubtful"].fillna(False).to_numpy(bool)) > 0
    error = np.where(is_doubtful, 1, 1 - ballots.truth[chosen])
    share, in_force, rows = _shares(past, versions), np.full(len(chosen), np.nan), []
    scopes = past.teams, Coded(ballots.domain, poll.domains), Coded(past.is_thin.astype(int), ["", "thin"])
    for (team, domain, thin), own in rows_by(*scopes).items():
        timeline, own_alpha = past.timeline.on(own), settings.alpha_in(domain)
        record = None
        if len(timeline.settled) >= settings.min_questions:
            record = AnswerRecord(sureness[own], error[own], share[own], timeline, settings)
        for alpha in sorted({*ALPHAS, own_alpha}):
            today, then, reason = np.nan, np.full(len(own), np.nan), _too_few(len(timeline.settled), settings)
            if record:
                certificate = record.certificate(alpha)
                today, then = certificate.thresholds[-1], certificate.thresholds[record.step_of]
                reason = _evidence(record, certificate, alpha, settings)
            if alpha == own_alpha:
                in_force[own] = then
            errors = error[own][sureness[own] >= then]
            counts = len(own), len(errors), np.count_nonzero(~np.isnan(errors)), np.nansum(errors)
            rows.append((team, domain, bool(thin), alpha, alpha == own_alpha, today, *counts, reason))
    is_answered = sureness >= in_force
    thresholds = np.nan_to_num(in_force).tolist()
    reasons = list(map(verdict_in_words, is_answered.tolist(), past.has_newcomers.tolist(), thresholds))
    return Certified(is_answered, reasons, POOL_CERTIFICATES.frame(rows))


@cache
def verdict_in_words(is_answered: bool, has_newcomers: bool, threshold: float) -> str:
    """Why an answer does or does not stand. A threshold of 0 means that none is certified."""
    if is_answered:
        return f"Its probability reaches the certified threshold of {threshold:.2f}."
    if not threshold:
        return _NO_THRESHOLD
    return (
        _NEWCOMERS
        if has_newcomers
        else f"Its probability is under the certified threshold of {threshold:.2f}."
    )


def _shares(past: PastPools, versions: pd.DataFrame) -> np.ndarray:
    """How much of an observation each question is. It is under 1 where market calls' horizons overlap."""
    standing = versions[versions["counts_until"].isna()]
    place = places_of(standing["question"], past.poll.questions["question"]) + 1
    size = len(past.asked_at) + 1
    agents = np.bincount(place, standing["question_calls"], size) / np.maximum(
        np.bincount(place, minlength=size), 1
    )
    return ratio(np.bincount(place, standing["share"], size), agents, 1)[1:].round(9)


def _too_few(count: float, settings: AbstentionSettings) -> str:
    return f"Too few past outcomes: {count:,.0f} of the {settings.min_questions} questions needed."


def _evidence(
    record: AnswerRecord, certificate: Certificate, alpha: float, settings: AbstentionSettings
) -> str:
    today, certified = record.counts.at(-1), certificate.certified[-1]
    if (enough := today.questions[lowest := lowest_tested(alpha)]) < settings.min_questions:
        return (
            f"Too few past answers at {THRESHOLDS[lowest]:.2f} or more: {enough:,.0f} of the "
            f"{settings.min_questions} needed."
        )
    at = certified if certified >= 0 else certificate.start[-1]
    seen, answers = today.at(at), f"answers at {THRESHOLDS[at]:.2f} or more"
    if certificate.is_suspended[-1]:
        return f"Suspended: the latest {answers} were wrong well over {100 * alpha:g}% of the time."
    found = (
        f"{answers} were wrong {seen.errors / seen.calls:.1%} of the time over {seen.questions:,.0f} "
        f"questions, which bounds their error at {seen.error_bound(settings.confidence):.1%}"
    )
    return (
        f"Certified: {found}."
        if certified >= 0
        else f"Not certified: {found}. That is over the {100 * alpha:g}% allowed."
    )


def answered_by_alpha(pool_certificates: pd.DataFrame, *by: str) -> pd.DataFrame:
    """For each of ALPHAS, the share of the questions that were answered, and of those the share wrong."""
    offered = pool_certificates[pool_certificates["alpha"].isin(ALPHAS)]
    sums = offered.groupby([*by, "alpha"], as_index=False)[
        ["questions", "answered", "settled", "wrong"]
    ].sum()
    return sums.assign(
        share_answered=sums["answered"] / sums["questions"],
        share_wrong=sums["wrong"] / sums["settled"].where(sums["settled"] > 0),
    )


def plot_answered_by_alpha(pool_certificates: pd.DataFrame, settings: Settings) -> bytes | None:
    if pool_certificates.empty:
        return None
    from matplotlib.ticker import PercentFormatter

    found = answered_by_alpha(pool_certificates)
    axes = new_axes(
        f"What each α would have let stand without a person, of {found['questions'][0]:,} questions", 4.5
    )
    for column, label, colour in (
        ("share_answered", "answered", BLUE),
        ("share_wrong", "of those, wrong", RED),
    ):
        axes.plot(found["alpha"], found[column], color=colour, marker="o", label=label, clip_on=False)
    axes.plot(
        [0, ALPHAS[-1]], [0, ALPHAS[-1]], color=GREY, linewidth=1, linestyle=":", label="wrong as often as α"
    )
    axes.axvline(settings.abstention.alpha, color=GREY, linewidth=1, label="your α")
    axes.set(xlabel="α, the error allowed among the answered", xlim=(0, None), ylim=(0, 1), xticks=ALPHAS)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    axes.legend(frameon=False)
    return as_png(axes)
