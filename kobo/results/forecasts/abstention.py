"""Which calls may be answered without a person: the thresholds certified in each domain, day by day."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from kobo.results.forecasts.calibration import Calibrators, coded_domains
from kobo.results.frames import typed_frame
from kobo.results.grouping import rows_by
from kobo.scoring.credibility.running_sums import DAY, FOREVER, MOMENT, Running, ratio
from kobo.scoring.forecasts.abstention import THRESHOLDS, Tally, certify, has_drifted, tally
from kobo.settings import AbstentionSettings

_THRESHOLD_COLUMNS = {
    "domain": "str",
    "valid_from": MOMENT,
    "alpha": float,
    "threshold": float,
    "has_drifted": bool,
    "reason": "str",
}
_CURVE_COLUMNS = {
    "domain": "str",
    "threshold": float,
    "questions": int,
    "coverage": float,
    "error": float,
    "error_bound": float,
}
_NO_RECORD = "No call in this domain has a grade yet. Calls with no domain count as one of their own."


@dataclass(frozen=True)
class Calibrated:
    """A call's chance of being right, and whether the certified bound on errors covers it."""

    calibrated: float
    is_answered: bool
    # None where nothing is certified, in which case `reason` says why.
    threshold: float | None
    reason: str


def certify_domains(
    graded_call_versions: pd.DataFrame, calibrators: Calibrators, now: datetime, settings: AbstentionSettings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`abstention_thresholds`, with a row for each change and one for now, and today's `abstention_curve`."""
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
    alphas = {domain.lower(): alpha for domain, alpha in settings.domain_alpha.items()}
    thresholds, curves = [], [typed_frame([], _CURVE_COLUMNS)]
    for (domain,), places in rows_by(coded_domains(versions)).items():
        own = calls.iloc[places]
        alpha, count = alphas.get(domain, settings.alpha), own["question"].nunique()
        row = {"domain": domain, "valid_from": now, "alpha": alpha, "has_drifted": False}
        if count < settings.min_questions:
            thresholds.append(
                row
                | {"reason": f"Too few outcomes: {count:,} of the {settings.min_questions} questions needed."}
            )
            continue
        starts, stops = own["counts_from"].to_numpy(MOMENT), own["counts_until"].to_numpy(MOMENT)
        midnights = np.unique(np.append(starts, stops).astype("datetime64[D]")) + DAY
        moments = np.append(midnights[midnights < np.datetime64(now, "us")], np.datetime64(now, "us"))
        spans = Running(moments, starts, stops)
        record = tally(own.assign(start=spans.start, stop=spans.stop), len(moments))
        certified = certify(record, alpha, settings)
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
        curves.append(_curve(domain, record.at(-1), spans.total()[-1], settings))
    return typed_frame(thresholds, _THRESHOLD_COLUMNS), pd.concat(curves, ignore_index=True)


def _curve(domain: str, record: Tally, all_calls: int, settings: AbstentionSettings) -> pd.DataFrame:
    columns = {
        "domain": domain,
        "threshold": THRESHOLDS,
        "questions": record.questions,
        "coverage": record.calls / max(all_calls, 1),
        "error": ratio(record.errors, record.calls),
        "error_bound": record.error_bound(settings.confidence),
    }
    return typed_frame(columns, _CURVE_COLUMNS)[np.diff(record.calls, prepend=0) > 0]


def _reason(
    record: Tally, certified: int, is_drifted: bool, alpha: float, settings: AbstentionSettings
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
        else f"Not certified: even the surest {found}, not {alpha:.1%}."
    )


class AbstentionRule:
    """Calibrates calls, and holds each to the threshold that stood when it was made."""

    def __init__(self, calibrators: Calibrators, thresholds: pd.DataFrame) -> None:
        self.calibrators = calibrators
        self._valid_from = thresholds["valid_from"].to_numpy(MOMENT)
        self._thresholds = np.append(thresholds["threshold"], np.nan)
        self._reasons = [*thresholds["reason"], _NO_RECORD]
        self._rows_of = thresholds.groupby("domain").indices

    def calibrated_calls(self, calls: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
        columns = ["question", "agent", "variant", "sample", "made_at", "confidence", "grade"]
        counted = calls.loc[calls["state"].isin(("graded", "open")), columns]
        counted = counted.merge(questions[["question", "domain"]], on="question", how="left")
        calibrated, threshold = self.calibrators.calibrate(counted), self._thresholds[self._standing(counted)]
        return counted.assign(calibrated=calibrated, threshold=threshold, is_answered=calibrated >= threshold)

    def judge(self, agent: str, confidence: float | None, domain: str | None, now: datetime) -> Calibrated:
        call = pd.DataFrame([{"agent": agent, "confidence": confidence, "domain": domain, "made_at": now}])
        calibrated, row = float(self.calibrators.calibrate(call)[0]), self._standing(call)[0]
        threshold = None if np.isnan(self._thresholds[row]) else float(self._thresholds[row])
        return Calibrated(
            calibrated, threshold is not None and calibrated >= threshold, threshold, self._reasons[row]
        )

    def _standing(self, calls: pd.DataFrame) -> np.ndarray:
        made_at, standing = calls["made_at"].to_numpy(MOMENT), np.full(len(calls), -1)
        for (domain,), places in rows_by(coded_domains(calls)).items():
            if (rows := self._rows_of.get(domain)) is not None:
                earlier = np.searchsorted(self._valid_from[rows], made_at[places], side="right")
                standing[places] = np.append(rows, -1)[earlier - 1]
        return standing
