"""Abstention: the confidence above which a call may stand without a person, in each domain and day."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.forecasts.calibration import Calibrators, coded_domains
from kobo.results.grouping import rows_by
from kobo.results.plotting import (
    GREY,
    as_png,
    new_axes,
    readable,
)
from kobo.results.table import Column, Highlights, Table
from kobo.results.teams import TEAM_COLUMN
from kobo.scoring.forecasts.abstention import (
    THRESHOLDS,
    ThresholdCounts,
    certify,
    has_drifted,
    tally,
    well_supported,
)
from kobo.scoring.running_sums import DAY, FOREVER, MOMENT, RunningSums, ratio
from kobo.settings import AbstentionSettings, Settings

_NO_RECORD = (
    "No call by this team in this domain has a grade yet. Calls with no domain count as one of their own."
)
_MOST_DOMAINS = 8
DOMAIN_COLUMN = Column("domain", "str", "The domain in lower case, or empty for calls that have none.")

ABSTENTION_THRESHOLDS = Table(
    "abstention_thresholds",
    "The confidence certified for each team in each domain through time, or why none is.",
    [
        TEAM_COLUMN,
        DOMAIN_COLUMN,
        Column("valid_from", MOMENT, "When this row came into force."),
        Column("alpha", float, "The highest error rate allowed among answered calls."),
        Column(
            "threshold",
            float,
            "The least calibrated confidence that is answered. Empty if none is certified.",
        ),
        Column("has_drifted", bool, "Whether recent errors have suspended the threshold."),
        Column("reason", "str", "A sentence that says why a threshold is or is not certified."),
    ],
    checks=Suite(required=["valid_from", "reason"], shares=["alpha", "threshold"]),
    highlights=Highlights(order="valid_from desc, domain", own_prose=["reason"]),
)
ABSTENTION_CURVE = Table(
    "abstention_curve",
    "The share of calls answered, and of those wrong, at each threshold.",
    [
        TEAM_COLUMN,
        DOMAIN_COLUMN,
        Column("threshold", float, "The least calibrated confidence that would be answered."),
        Column("questions", int, "How many questions have a call at or above it."),
        Column("coverage", float, "The share of calls that would be answered."),
        Column("error", float, "The share of those that were wrong."),
        Column("error_bound", float, "The upper confidence bound on that share."),
    ],
    checks=Suite(shares=["coverage", "error", "error_bound"], ordered=[("error", "error_bound")]),
)
CALIBRATED_CALLS = Table(
    "calibrated_calls",
    "Each call's chance of being right, and whether the call could stand without a person. Both "
    "use only what was known before the call.",
    [
        Column("question", "str", "The question's id.", is_promised=True),
        Column("agent", "str", "Who made the call.", is_promised=True),
        Column("variant", "str", "The agent's prompt or model version, if it has one."),
        Column("sample", "str", "Which of several tries this is, if it is one."),
        Column("made_at", MOMENT, "When the call was made."),
        Column("confidence", float, "The stated chance of being right.", is_promised=True),
        Column("grade", float, "From 0 to 1, how right the call was. Empty while it is open."),
        Column("domain", "str", "The question's domain."),
        Column("calibrated", float, "The calibrated chance of being right.", is_promised=True),
        Column(
            "threshold", float, "The threshold certified in its domain when it was made, if there was one."
        ),
        Column(
            "is_answered",
            bool,
            "Whether it reached the certified threshold, and needs no person.",
            is_promised=True,
        ),
    ],
    checks=Suite(required=["question", "agent", "calibrated", "is_answered"], shares=["calibrated"]),
    highlights=Highlights(
        order="made_at desc, question, agent", figures={"share answered": "avg(is_answered::int)"}
    ),
)


@dataclass(frozen=True)
class Calibrated:
    """A call's chance of being right, and whether the certified bound on errors covers it."""

    calibrated: float
    is_answered: bool
    # None where nothing is certified, in which case `reason` says why.
    threshold: float | None
    reason: str
    # Whether it takes in records that are newer than the last refresh.
    is_provisional: bool = False


def certify_domains(
    graded_call_versions: pd.DataFrame, calibrators: Calibrators, now: datetime, settings: AbstentionSettings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Build `abstention_thresholds` and today's `abstention_curve`.

    The thresholds have a row for each change in a team's domain, and one for now.
    """
    versions = graded_call_versions
    calls = pd.DataFrame(
        {
            "question": pd.factorize(versions["question"])[0],
            "calibrated": calibrators.calibrate(versions),
            # A grade in doubt cannot support a guarantee.
            "error": (1 - versions["grade"]).mask(versions["is_doubtful"], 1),
            "share": versions["share"],
            "counts_from": versions["counts_from"],
            "counts_until": versions["counts_until"].fillna(FOREVER),
        }
    )
    thresholds, curves = [], [ABSTENTION_CURVE.frame([])]
    for (team, domain), places in rows_by(calibrators.teams_of(versions), coded_domains(versions)).items():
        own = calls.iloc[places]
        alpha, count = settings.alpha_in(domain), own["question"].nunique()
        row = {"team": team, "domain": domain, "valid_from": now, "alpha": alpha, "has_drifted": False}
        if count < settings.min_questions:
            thresholds.append(
                row
                | {"reason": f"Too few outcomes: {count:,} of the {settings.min_questions} questions needed."}
            )
            continue
        starts, stops = own["counts_from"].to_numpy(MOMENT), own["counts_until"].to_numpy(MOMENT)
        midnights = np.unique(np.append(starts, stops).astype("datetime64[D]")) + DAY
        moments = np.append(midnights[midnights < np.datetime64(now, "us")], np.datetime64(now, "us"))
        spans = RunningSums(moments, starts, stops)
        record = tally(own.assign(start=spans.start, stop=spans.stop), len(moments))
        certified = well_supported(record, certify(record, alpha, settings), settings)
        drifted = has_drifted(record, certified, alpha, settings)
        is_change = (np.diff(certified, prepend=-1) != 0) | np.diff(drifted, prepend=False)
        for index in np.union1d(np.flatnonzero(is_change), [len(moments) - 1]):
            is_certified = certified[index] >= 0 and not drifted[index]
            thresholds.append(
                row
                | {
                    "valid_from": moments[index],
                    "threshold": THRESHOLDS[certified[index]] if is_certified else np.nan,
                    "has_drifted": drifted[index],
                    "reason": _reason(record.at(index), certified[index], drifted[index], alpha, settings),
                }
            )
        curves.append(_curve(team, domain, record.at(-1), spans.total()[-1], settings))
    return ABSTENTION_THRESHOLDS.frame(thresholds), pd.concat(curves, ignore_index=True)


def _curve(
    team: str, domain: str, record: ThresholdCounts, all_calls: int, settings: AbstentionSettings
) -> pd.DataFrame:
    columns = {
        "team": team,
        "domain": domain,
        "threshold": THRESHOLDS,
        "questions": record.questions,
        "coverage": record.calls / max(all_calls, 1),
        "error": ratio(record.errors, record.calls),
        "error_bound": record.error_bound(settings.confidence),
    }
    return ABSTENTION_CURVE.frame(columns)[np.diff(record.calls, prepend=0) > 0]


def _reason(
    record: ThresholdCounts, certified: int, is_drifted: bool, alpha: float, settings: AbstentionSettings
) -> str:
    if is_drifted:
        return (
            f"Suspended: the latest calls above {THRESHOLDS[certified]:.2f} were wrong well over "
            f"{alpha:.1%} of the time."
        )
    tested = np.flatnonzero(record.questions >= settings.min_questions)
    if not len(tested):
        return (
            f"Too few outcomes: {record.questions[-1]:,.0f} of the {settings.min_questions} questions needed."
        )
    at = certified if certified >= 0 else tested[0]
    seen = record.at(at)
    found = (
        f"calls at {THRESHOLDS[at]:.2f} or more were wrong {seen.errors / seen.calls:.1%} of the time over "
        f"{seen.questions:,.0f} questions, which bounds their error at "
        f"{seen.error_bound(settings.confidence):.1%}"
    )
    return (
        f"Certified: {found}."
        if certified >= 0
        else f"Not certified: even the surest {found}. That is over the {100 * alpha:g}% allowed."
    )


class AbstentionRule:
    """Calibrates calls, and compares each with the threshold that was in force when it was made."""

    def __init__(self, calibrators: Calibrators, thresholds: pd.DataFrame) -> None:
        self.calibrators = calibrators
        self._valid_from = thresholds["valid_from"].to_numpy(MOMENT)
        self._thresholds = np.append(thresholds["threshold"], np.nan)
        self._reasons = [*thresholds["reason"], _NO_RECORD]
        self._rows_of = thresholds.groupby(["team", "domain"]).indices

    def calibrated_calls(self, calls: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
        """Build `calibrated_calls`, from the calls that are graded or open."""
        columns = ["question", "agent", "variant", "sample", "made_at", "confidence", "grade"]
        counted = calls.loc[calls["state"].isin(("graded", "open")), columns]
        counted = counted.merge(questions[["question", "domain"]], on="question", how="left")
        calibrated, threshold = (
            self.calibrators.calibrate(counted),
            self._thresholds[self._rows_in_force(counted)],
        )
        return CALIBRATED_CALLS.frame(
            counted.assign(calibrated=calibrated, threshold=threshold, is_answered=calibrated >= threshold)
        )

    def judge(self, agent: str, confidence: float | None, domain: str | None, now: datetime) -> Calibrated:
        """Calibrate one call that is made now, and say whether it may be answered."""
        call = pd.DataFrame([{"agent": agent, "confidence": confidence, "domain": domain, "made_at": now}])
        calibrated, row = float(self.calibrators.calibrate(call)[0]), self._rows_in_force(call)[0]
        threshold = None if np.isnan(self._thresholds[row]) else float(self._thresholds[row])
        return Calibrated(
            calibrated, threshold is not None and calibrated >= threshold, threshold, self._reasons[row]
        )

    def _rows_in_force(self, calls: pd.DataFrame) -> np.ndarray:
        """The row of the thresholds that was in force for each call, or -1 if there was none."""
        made_at, standing = calls["made_at"].to_numpy(MOMENT), np.full(len(calls), -1)
        for scope, places in rows_by(self.calibrators.teams_of(calls), coded_domains(calls)).items():
            if (rows := self._rows_of.get(scope)) is not None:
                earlier = np.searchsorted(self._valid_from[rows], made_at[places], side="right")
                standing[places] = np.append(rows, -1)[earlier - 1]
        return standing


def plot_abstention_curve(abstention_curve: pd.DataFrame, settings: Settings) -> bytes | None:
    if abstention_curve.empty:
        return None
    axes = new_axes("The trade between answering more calls and being wrong (shaded up to the bound)", 4.5)
    by_scope = abstention_curve.groupby(["team", "domain"])
    has_many_teams = abstention_curve["team"].nunique() > 1
    lines, labels = [], []
    for team, domain in by_scope["questions"].max().nlargest(_MOST_DOMAINS).index:
        own = by_scope.get_group((team, domain))
        own = own[own["questions"] >= settings.abstention.min_questions]
        labels.append((readable(domain) or "no domain") + f", {readable(team)}" * has_many_teams)
        lines += axes.plot(own["coverage"], own["error"], marker=".")
        axes.fill_between(
            own["coverage"], own["error"], own["error_bound"], color=lines[-1].get_color(), alpha=0.15
        )
    lines.append(axes.axhline(settings.abstention.alpha, color=GREY, linewidth=1, linestyle=":"))
    legend = axes.legend(lines, [*labels, "α"], frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set(xlabel="share of calls answered", ylabel="share of those wrong", xlim=(0, 1), ylim=(0, None))
    return as_png(axes)
