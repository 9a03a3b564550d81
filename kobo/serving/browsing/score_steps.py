"""Each step of a credibility score, in a sentence."""

from collections.abc import Collection
from dataclasses import dataclass

from kobo.scoring.credibility.track_records import Credibility

_PLAIN_MEAN, _TEAM_LEVEL = "simple", "level"
# Each step's name, and what it says when it raises the score, lowers it or leaves it.
_STEPS = {
    "edge": (
        "Against its teammates",
        "It does better than they do on the same questions.",
        "It does worse than they do on the same questions.",
        "It does about as well as they do on the same questions, as far as the record shows.",
    ),
    "questions": (
        "Its questions",
        "The questions that it takes are easier than the team's.",
        "The questions that it takes are harder than the team's.",
        "The questions that it takes are about as hard as the team's.",
    ),
    "variant": (
        "Its latest variant",
        "Its latest prompt or model does better than its earlier ones.",
        "Its latest prompt or model does worse than its earlier ones.",
        "No change of prompt or model has made a clear difference.",
    ),
    "regime": (
        "Today's market",
        "It does better than usual in markets like today's.",
        "It does worse than usual in markets like today's.",
        "The state of the market makes no clear difference to it.",
    ),
    "context": (
        "This context",
        "It does better in this context than elsewhere.",
        "It does worse in this context than elsewhere.",
        "It does about as well in this context as elsewhere.",
    ),
    "form": (
        "Its recent form",
        "Lately it has done better than it usually does.",
        "Lately it has done worse than it usually does.",
        "Lately it has done about as well as it usually does.",
    ),
    "decay": (
        "Recent calls count more",
        "Its recent calls were better than its old ones.",
        "Its recent calls were worse than its old ones.",
        "Its recent calls were as good as its old ones.",
    ),
    "trend": (
        "Its trend",
        "It has been improving over the last year.",
        "It has been getting worse over the last year.",
        "It has no clear trend over the last year.",
    ),
    "override": (
        "Overrides",
        "People seldom override it.",
        "People often override it, which costs it a share of its score.",
        "People do not override it often enough to cost it anything.",
    ),
}
# A step that moves the score by less than this is told as leaving it.
_TELLING_CHANGE = 0.005
_DIGITS_SHOWN = 3


@dataclass(frozen=True)
class ScoreStep:
    name: str
    sentence: str
    # The score after this step, and what the step added. The first step has no change.
    score: float
    change: float | None = None


def score_steps(
    score: Credibility, beside_the_point: Collection[str], has_teammates: bool
) -> list[ScoreStep]:
    """The steps that lead to the score. One that is `beside_the_point` and moves nothing is left out."""
    running = dict(score.steps)
    if not running:
        return []
    plain_mean = running.pop(_PLAIN_MEAN)
    if _TEAM_LEVEL not in running:
        steps = [ScoreStep("Its record", "The score starts from how often it has been right.", plain_mean)]
    elif has_teammates:
        sentence = "The score starts from how often its whole team has been right lately."
        steps = [ScoreStep("Its team's level", sentence, running.pop(_TEAM_LEVEL))]
    else:
        # The steps that set an agent against its team then only adjust its own record.
        *_, start = (running.pop(name) for name in (_TEAM_LEVEL, "edge", "questions"))
        steps = [ScoreStep("Its record", "The score starts from how often it has been right lately.", start)]
    for name, after in running.items():
        title, raised, lowered, left = _STEPS[name]
        change = round(after - steps[-1].score, _DIGITS_SHOWN)
        if abs(change) >= _TELLING_CHANGE:
            steps.append(ScoreStep(title, raised if change > 0 else lowered, after, change))
        elif change or name not in beside_the_point:
            steps.append(ScoreStep(title, left, after, change))
    return steps
