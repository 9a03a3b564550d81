"""What a tuning run shows in MLflow of its verdict: its name, tags, metrics, description and plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from kobo.serving.settings_in_force import ModelVersion
from kobo.tracking.experiments import DESCRIPTION
from kobo.tracking.runs import Run
from kobo.tracking.statuses import PROMOTED
from kobo.tracking.version_runs import status_tags, version_tags
from kobo.tuning.settings_contest import Judgement
from kobo.tuning.verdict_plot import plot_verdict

_PLOT = "against_in_force.png"


@dataclass(frozen=True)
class Verdict:
    model: str
    # One of the results in `kobo.tracking.statuses`, and the sentence that the command prints for it.
    result: str
    sentence: str
    # The version that was tested, and how it did. Both are None if a search found nothing to test.
    version: ModelVersion | None = None
    judgement: Judgement | None = None

    @property
    def is_promoted(self) -> bool:
        return self.result == PROMOTED

    @property
    def subject(self) -> str:
        return f"{self.model} v{self.version.version}" if self.version else self.model


def log_verdict(
    run: Run, verdict: Verdict, at: datetime, min_gain: float, search_gains: Sequence[float] = ()
) -> None:
    """Only held-out figures become the run's metrics, since a search's own best score always looks good."""
    if judgement := verdict.judgement:
        figures = {"gain": judgement.gain, "low": judgement.low, "high": judgement.high}
        figures["questions"] = judgement.questions
        run.log({}, {f"held_out_{name}": value for name, value in figures.items() if np.isfinite(value)})
    title = f"{verdict.subject}: {verdict.result}, on {at:%Y-%m-%d}"
    run.attach(_PLOT, plot_verdict(title, verdict.result, judgement, search_gains, min_gain))
    description = (
        f"**Verdict on {at:%Y-%m-%d}.** {verdict.sentence}\n\n"
        f"![The gain over the settings in force](get-artifact?path={_PLOT}&run_uuid={run.run_id})"
    )
    tags = {"result": verdict.result, "verdict": verdict.sentence, DESCRIPTION: description}
    run.tag(tags | _name_tags(run, verdict))


def _name_tags(run: Run, verdict: Verdict) -> dict[str, str]:
    version = verdict.version
    if version is None:
        return status_tags(verdict.result, verdict.model)
    if version.run_id == run.run_id:
        return version_tags(verdict.result, version.model, version.version)
    # Only the run that found a version follows its fate, so that one run at most is named as in force.
    assert verdict.judgement is not None
    subject = f"{verdict.subject} {verdict.judgement.verdict}"
    return status_tags("retest", subject) | {"found_by_run": version.run_id}
