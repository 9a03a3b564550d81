"""A snapshot with whatever has been built from it, kept until newer results replace it."""

from collections.abc import Callable
from typing import Any, TypeVar

from kobo.results.credibility.outlook import Outlooks
from kobo.results.credibility.scorer import Scorer
from kobo.warehouse.snapshot import Snapshot

Built = TypeVar("Built")


class Published:
    def __init__(self, snapshot: Snapshot, scorer: Scorer | None = None) -> None:
        self.snapshot = snapshot
        self.scorer = scorer or Scorer.of_snapshot(snapshot)
        self.outlooks = Outlooks(self.scorer)
        self._built: dict[Callable[..., Any], Any] = {}

    def once(self, build: Callable[["Published"], Built]) -> Built:
        """What `build` makes of this snapshot, made only the first time that it is asked for."""
        if build not in self._built:
            self._built[build] = build(self)
        return self._built[build]


def agents_in(published: Published) -> set[str]:
    """Everyone with a call or a review, rated or not."""
    return set(published.scorer.team_by_agent)
