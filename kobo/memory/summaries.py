"""An extractive summary of memory, as a tree: k-means clusters of TF-IDF vectors, each with one sentence.

It is built from what is visible at one moment, so it holds nothing that is later, private or erased.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from kobo.memory.chunking import sentences
from kobo.memory.index.arrays import IndexArrays
from kobo.memory.index.interface import Index
from kobo.memory.keywords import key_words

_MAX_CHUNKS = 3000
_BRANCHES = 8
_LEVELS = 2
_SENTENCE_WORDS = (6, 60)


@dataclass(frozen=True)
class Branch:
    """A cluster of passages, with its most typical words and the sentence that is nearest to its centre."""

    topics: list[str]
    sentence: str
    # The position in the view of the chunk that the sentence comes from.
    place: int
    doc_id: str
    documents: int
    children: list["Branch"]

    def rows(self, path: str = "1") -> Iterator[tuple[str, int, str, str, str]]:
        """Flatten the tree into rows of (path, documents, topics, doc_id, sentence), with paths like 1.2."""
        yield path, self.documents, ", ".join(self.topics), self.doc_id, self.sentence
        for number, child in enumerate(self.children, 1):
            yield from child.rows(f"{path}.{number}")


def summary_tree(index: Index, view: IndexArrays, is_visible: np.ndarray) -> Branch:
    """Cluster the visible chunks, or an even sample if there are many. At least one must be visible."""
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import TfidfVectorizer

    places = np.flatnonzero(is_visible)
    places = places[:: -(-len(places) // _MAX_CHUNKS)]
    sql = (
        "select chunks.id, doc_id, title, text from chunks join items on items.id = item where "
        "chunks.id in ({})"
    )
    rows = sorted(index.rows_among(sql, view.chunk[places].tolist()))
    # The filler keeps a text with no words from emptying the vocabulary.
    vectorizer = TfidfVectorizer(
        analyzer=lambda text: [word for word in key_words(text) if not word.isdigit()] or ["…"],
        sublinear_tf=True,
    )
    vectors, vocabulary = (
        vectorizer.fit_transform(f"{title} {text}" for _, _, title, text in rows),
        vectorizer.get_feature_names_out(),
    )

    def branch(members: np.ndarray, level: int) -> Branch:
        centre: Any = np.asarray(vectors[members].mean(axis=0)).ravel()
        central = members[np.argsort(-(vectors[members] @ centre))[:5]]
        candidates = [(member, sentence) for member in central for sentence in sentences(rows[member][3])]
        fitting = [
            each for each in candidates if _SENTENCE_WORDS[0] <= len(each[1].split()) <= _SENTENCE_WORDS[1]
        ] or candidates
        member, sentence = fitting[int(np.argmax(vectorizer.transform(text for _, text in fitting) @ centre))]
        documents, children = len({rows[each][1] for each in members}), []
        count = min(_BRANCHES, len({rows[each][3] for each in members}), documents // level)
        if level <= _LEVELS and count > 1:
            labels = KMeans(count, n_init=1, random_state=0).fit_predict(vectors[members])
            children = [branch(members[labels == label], level + 1) for label in np.unique(labels)]
        topics = vocabulary[np.argsort(-centre)[: min(5, int(np.count_nonzero(centre)))]].tolist()
        ordered = sorted(children, key=lambda child: -child.documents)
        return Branch(topics, sentence, int(places[member]), rows[member][1], documents, ordered)

    return branch(np.arange(len(rows)), 1)
