"""Everyone's credibility from the rows that the last refresh stored, which spares reading every call."""

import json
from datetime import datetime

import numpy as np

from kobo.scoring.credibility.adaptive import left_after_silence
from kobo.scoring.credibility.track_records import Credibility
from kobo.scoring.intervals import wilson_interval
from kobo.scoring.running_sums import MOMENT
from kobo.serving.published import Published


def stored_scores(published: Published, moment: datetime, method: str | None) -> list[Credibility] | None:
    """What the scorer would give at this moment with no context, or None if the rows cannot tell.

    While no grade arrives and the regime holds, an `adaptive` score stands still, and its interval widens.
    """
    snapshot, scorer = published.snapshot, published.scorer
    if (
        snapshot.is_provisional
        or snapshot.is_of_an_earlier_release
        or "credibility_scores" not in snapshot.files
    ):
        return None
    moments = np.array([snapshot.computed_at, moment], MOMENT)
    is_same_regime = len(set(scorer.regimes.at(moments))) == 1
    if moment < snapshot.computed_at or scorer.method(method) != "adaptive" or not is_same_regime:
        return None
    left = float(left_after_silence(moments[0], moments[1], scorer.settings))
    scores = []
    for row in snapshot.arrow("credibility_scores", None, {"method": "adaptive"}).to_pylist():
        if row["n"]:
            row |= {"effective_n": row["effective_n"] * left, "steps": json.loads(row["steps"])}
            ends = wilson_interval(
                row["score"], row["effective_n"], scorer.settings.credibility.interval_level
            )
            row["low"], row["high"] = map(float, ends)
        scores.append(Credibility(**row) if row["n"] else Credibility(row["agent"], row["method"]))
    return sorted(scores, key=lambda each: each.agent)
