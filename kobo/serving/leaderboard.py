"""The leaderboard: the rows of `kobo report`, each with the agents that it cannot be told apart from."""

from typing import Any

from kobo.scoring.credibility.ties import are_tied
from kobo.serving.published import Published


def leaderboard(published: Published) -> list[dict[str, Any]]:
    """The rows of `agent_report`, the most credible first, each with a list of names in `tied_with`."""
    report = published.snapshot.table("agent_report")
    ties = are_tied(*(report[name].to_numpy(float) for name in ("credibility", "low", "high")))
    names = report["agent"].to_numpy(object)
    return [
        row | {"tied_with": names[is_tied].tolist()}
        for row, is_tied in zip(report.to_dict("records"), ties, strict=True)
    ]
