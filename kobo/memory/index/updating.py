"""Updating the search index from the ledger. Only subjects with new or removed rows are read again."""

from dataclasses import dataclass
from uuid import uuid4

import numpy as np
from filelock import FileLock, Timeout
from tqdm import tqdm

from kobo.base.folder import Folder
from kobo.ledger.reading import Reader
from kobo.ledger.store import Ledger
from kobo.llm.embeddings import embedder_name, open_embedder
from kobo.memory.edges import SEMANTIC, id_name
from kobo.memory.index.arrays import read_vectors
from kobo.memory.index.interface import Index
from kobo.memory.index.opening import open_index
from kobo.memory.index.sqlite import IndexDamaged
from kobo.memory.items import DOCUMENT_TYPES, EVENT_TYPES, document_items, event_items
from kobo.records.ledger_schema import ACCESS, DOCUMENT
from kobo.settings import MemorySettings

_FAMILIES = {"document": (DOCUMENT_TYPES, document_items), "event": (EVENT_TYPES, event_items)}
_SUBJECTS_PER_STEP = 5000
_CHUNKS_PER_STEP = 256
_NEIGHBOURS = 3


@dataclass(frozen=True)
class Indexed:
    """How many items an update added to the index, and how many it removed."""

    added: int = 0
    removed: int = 0


def index_text(folder: Folder, ledger: Ledger) -> Indexed:
    """Update the index's items, chunks, keywords and edges. If it is found damaged, it is rebuilt."""
    try:
        return _index_text(folder, ledger)
    except IndexDamaged:
        return _index_text(folder, ledger)


def _index_text(folder: Folder, ledger: Ledger) -> Indexed:
    with ledger.read() as reader, open_index(folder) as index:
        head = reader.head()
        if index.state().get("entry_hash") == (head.hash if head else None):
            return Indexed()
    # Lock the index before reading the ledger. Otherwise, after waiting for another indexer, this one could
    # hold an older state of the ledger than the index has.
    with open_index(folder, is_for_writing=True) as index, ledger.read() as reader:
        state, head = index.state(), reader.head()
        last = reader.entry(state.get("entry_id", 0))
        if last is None or last.hash != state.get("entry_hash"):
            last = None
            index.clear()
        added = removed = 0
        is_changed = last is None
        for family, (_, items_of) in _FAMILIES.items():
            subjects = sorted(
                _changed_subjects(reader, index, family, last.id if last else 0, last.next_row if last else 1)
            )
            for at in range(0, len(subjects), _SUBJECTS_PER_STEP):
                batch = subjects[at : at + _SUBJECTS_PER_STEP]
                items = list(items_of(reader, batch))
                new, gone = index.replace(
                    family, batch, items, reader.recorded_at([item.id for item in items])
                )
                added, removed, is_changed = added + new, removed + gone, is_changed or bool(items or gone)
        index.set_state(entry_id=head.id if head else 0, entry_hash=head.hash if head else None)
        if is_changed:
            index.set_state(generation=uuid4().hex)
    return Indexed(added, removed)


def _changed_subjects(reader: Reader, index: Index, family: str, last_entry: int, next_row: int) -> set[str]:
    """Return the subjects in this family whose items may have changed since entry `last_entry`."""
    record_types = _FAMILIES[family][0]
    subjects = reader.subjects(*record_types, rows=[[next_row, 2**62]])
    removed = reader.removed_rows(after=last_entry)
    if last_entry and removed.ranges:
        subjects |= reader.subjects(*record_types, rows=removed.ranges)
        # An erased row has lost its subject, so look that up in the index.
        subjects |= {
            subject
            for item, subject in index.rows("select id, subject from items where family = ?", family)
            if item in removed
        }
    if family == "document" and reader.subjects(ACCESS, rows=[[next_row, 2**62], *removed.ranges]):
        # Text that a model wrote from a document is private whenever that document is, so recheck all such
        # text.
        subjects |= reader.subjects_with(DOCUMENT, "cites")
    return subjects


def index_vectors(folder: Folder, settings: MemorySettings, *, may_wait: bool = True) -> int:
    """Embed the chunks that have no vector, link similar items, and return how many were embedded.

    Raise `Unavailable` if the embedding model cannot be used.
    """
    if settings.embeddings == "none":
        return 0
    try:
        with FileLock(folder.index / "vectors.lock", blocking=may_wait):
            return _embed(folder, settings)
    except Timeout:
        return 0


def _embed(folder: Folder, settings: MemorySettings) -> int:
    with open_index(folder) as index:
        state = index.state()
        is_same_model = state.get("embedder") == embedder_name(settings)
        done = state.get("embedded_through", 0) if is_same_model else 0
        last = index.rows("select max(id) from chunks")[0][0] or 0
        waiting = [
            chunk
            for (chunk,) in index.rows(
                "select id from chunks where has_prose = 1 and id > ? order by id", done
            )
        ]
    if last <= done:
        return 0
    embed = open_embedder(settings) if waiting else None
    with tqdm(total=len(waiting), desc="Embedding", unit=" passages", delay=2, disable=None) as progress:
        for at in range(0, len(waiting), _CHUNKS_PER_STEP):
            assert embed
            with open_index(folder) as index:
                sql = (
                    "select chunks.id, title, heading, author, text from chunks join items on items.id "
                    "= item where chunks.id in ({})"
                )
                rows = index.rows_among(sql, batch := waiting[at : at + _CHUNKS_PER_STEP])
            vectors = embed([": ".join(filter(None, row[1:])) for row in rows]) if rows else np.empty(0)
            with open_index(folder, is_for_writing=True) as index:
                if not is_same_model and not at:
                    index.rows("delete from vectors")
                    index.rows("delete from edges where relation = 'similar_to'")
                    index.set_state(linked_through=0)
                # A chunk may have been erased while it was being embedded.
                remaining = {
                    chunk for (chunk,) in index.rows_among("select id from chunks where id in ({})", batch)
                }
                pairs = zip(rows, vectors, strict=True)
                index.add_vectors([(row[0], vector) for row, vector in pairs if row[0] in remaining])
                index.set_state(
                    embedder=embedder_name(settings), embedded_through=batch[-1], generation=uuid4().hex
                )
            progress.update(len(batch))
    with open_index(folder, is_for_writing=True) as index:
        if waiting:
            _link_similar(index, settings.similar_cosine)
        index.set_state(embedder=embedder_name(settings), embedded_through=last)
    return len(waiting)


def _link_similar(index: Index, min_cosine: float) -> None:
    """Add edges from each new item to the most similar earlier ones, comparing their first chunks."""
    sql = (
        "select min(chunks.id), item, min(doc_id) from chunks join items on items.id = item where "
        "has_prose = 1 group by item order by 1"
    )
    first_chunks = index.rows(sql)
    if not first_chunks:
        return
    chunks = np.array([row[0] for row in first_chunks])
    vectors = read_vectors(index, chunks)
    for at in range(
        int(np.searchsorted(chunks, index.state().get("linked_through", 0), "right")),
        len(chunks),
        _CHUNKS_PER_STEP,
    ):
        cosines = vectors[at : at + _CHUNKS_PER_STEP] @ vectors[: at + _CHUNKS_PER_STEP].T
        edges = []
        for place, row in enumerate(cosines, at):
            close = np.flatnonzero(row[:place] >= min_cosine)
            nearest = {first_chunks[other][2] for other in close[np.argsort(-row[close])[:_NEIGHBOURS]]}
            edges += [
                (first_chunks[place][1], SEMANTIC, "similar_to", id_name(other), "embeddings")
                for other in nearest - {first_chunks[place][2]}
            ]
        index.insert("edges", edges)
    index.set_state(linked_through=int(chunks[-1]))
