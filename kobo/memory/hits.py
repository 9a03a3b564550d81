"""The results of a search."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Hit:
    """One passage that a search found, with the details of its document."""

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
    # How many other items it is linked with.
    references: int = 0
    # Whether it is a decision, or has a causal link with another item.
    is_decisive: bool = False

    @property
    def caveat(self) -> str:
        """A warning that names the documents which supersede or contradict this one, or an empty string."""
        relations = {
            "superseded by": self.superseded_by,
            "partly superseded by": self.partly_superseded_by,
            "contradicted by": self.contradicted_by,
        }
        return "; ".join(
            f"{relation} {', '.join(others)}" for relation, others in relations.items() if others
        )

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
    """A list of hits, best first. `is_enough` is false if even the best do not seem to cover the query."""

    def __init__(self, hits: Iterable[Hit] = (), is_enough: bool = False) -> None:
        super().__init__(hits)
        self.is_enough = is_enough
