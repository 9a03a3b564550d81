"""Tables of what memory holds: its documents, the edges of its graphs, and its summary tree."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import numpy as np
import pandas as pd

from kobo.base.errors import unknown_name
from kobo.importers.documents.importing import is_held
from kobo.ledger.reading import Reader
from kobo.memory.graph import all_edges
from kobo.memory.index.arrays import IndexArrays
from kobo.memory.index.interface import Index
from kobo.memory.index.opening import open_index
from kobo.memory.search import Memory
from kobo.memory.summaries import summary_tree
from kobo.records.ledger_schema import ACCESS, DOCUMENT


def list_documents(reader: Reader, names: Sequence[str] | None = None) -> pd.DataFrame:
    """These documents, or all, each with its state: searchable, private, or held for consent."""
    access = {each["document"]: each for each in reader.current(ACCESS)}
    rows = []
    for (name,), versions in reader.versions(DOCUMENT, names).items():
        latest, rules = versions[-1], access.get(name, {})
        state = "private" if rules.get("is_private") else "held" if is_held(latest, rules) else "searchable"
        date = latest.fields.get("created_at", latest.known_at)[:10]
        personal = ", ".join(latest.fields.get("personal", []))
        rows.append((name, latest.fields.get("layer", "document"), len(versions), date, state, personal))
    return pd.DataFrame(rows, columns=["doc_id", "layer", "version", "date", "state", "personal_data"])


def list_edges(memory: Memory, moment: datetime, document: str | None, graph: str | None) -> pd.DataFrame:
    """The edges known at `moment`. `document` keeps those that touch it, and `graph` those of one graph."""
    with _index_at(memory, moment, document) as (index, view, is_visible):
        edges = {
            edge
            for edge in all_edges(index, view, is_visible)
            if graph in (None, edge[0]) and document in (None, edge[1], edge[3])
        }
    return pd.DataFrame(sorted(edges), columns=["graph", "doc_id", "relation", "target", "source", "time"])


def list_summaries(memory: Memory, moment: datetime, document: str | None) -> pd.DataFrame:
    """The branches of the summary tree at `moment`. `document` is only checked to exist."""
    with _index_at(memory, moment, document) as (index, view, is_visible):
        branches = list(summary_tree(index, view, is_visible).rows()) if is_visible.any() else []
    return pd.DataFrame(branches, columns=["branch", "documents", "topics", "doc_id", "sentence"])


@contextmanager
def _index_at(
    memory: Memory, moment: datetime, document: str | None
) -> Iterator[tuple[Index, IndexArrays, np.ndarray]]:
    """The updated index, its arrays, and which of its passages were known at `moment`."""
    memory.update()
    with open_index(memory.folder) as index:
        view = memory.view(index)
        if document is not None and document not in view.doc_code:
            raise unknown_name("document", document, view.doc_code)
        yield index, view, view.visible(moment, memory.settings.episode_days)
