"""What a search gives."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Hit:
    doc_id: str
    text: str
    score: float
    title: str
    heading: str
    source: str
    author: str | None
    created_at: datetime
    layer: str
    version: int
    # The documents that replace this one, in whole or in part, and those that disagree with it.
    superseded_by: tuple[str, ...] = ()
    partly_superseded_by: tuple[str, ...] = ()
    contradicted_by: tuple[str, ...] = ()
    # How many other documents link to it, and whether it is a decision or is causally tied to something.
    references: int = 0
    is_decisive: bool = False

    @property
    def caveat(self) -> str:
        marks = {
            "superseded by": self.superseded_by,
            "partly superseded by": self.partly_superseded_by,
            "contradicted by": self.contradicted_by,
        }
        return "; ".join(f"{mark} {', '.join(others)}" for mark, others in marks.items() if others)

    @property
    def citation(self) -> str:
        where = self.doc_id if self.source == self.doc_id else f"{self.doc_id} in {self.source}"
        parts = [
            where,
            self.heading,
            self.author or "author unknown",
            f"{self.created_at:%Y-%m-%d}",
            self.caveat,
        ]
        return ", ".join(filter(None, parts))


class Hits(list[Hit]):
    """The best first. `is_enough` is false when even those do not seem to cover the question."""

    def __init__(self, hits: Iterable[Hit] = (), is_enough: bool = False) -> None:
        super().__init__(hits)
        self.is_enough = is_enough
