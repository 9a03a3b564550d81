"""Recall on public retrieval sets, with each stage switched off in turn, and the speed of a large index.

    python benchmarks/retrieval.py [--reranker] [--speed] [DATA_FOLDER]

The figures go to the `retrieval` experiment in the MLflow store of the workspace `benchmarks`.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np
from tabulate import tabulate

from kobo import Workspace
from kobo.base.folder import Folder, find_folder
from kobo.importers.documents.importing import read_documents, store_documents
from kobo.ledger.store import open_ledger
from kobo.memory.index.opening import open_index
from kobo.memory.search import Memory
from kobo.settings import MemorySettings
from kobo.tracking.runs import open_run

DEFAULTS = MemorySettings()
VARIANTS = {
    "defaults": {},
    "no keywords": {"use_keywords": False},
    "no embeddings": {"embeddings": "none"},
    "no authors and dates": {"use_authors_and_dates": False},
    "no temporal graph": {"thread_share": 0},
    "no entity graph": {"entity_weight": 0},
    "no causal graph": {"causal_weight": 0},
    "no gain for the kind of question": {"asked_graph_factor": 1},
    "with the semantic graph": {"semantic_weight": 0.3},
    "no hops": {"hops": 0},
    "three hops": {"hops": 3},
}
RERANKER = {"with the cross-encoder": {"reranker": "cross-encoder/ms-marco-MiniLM-L6-v2"}}
CHUNKS = 100_000
LATER = datetime(9000, 1, 1)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def indexed(root, corpus):
    folder = Folder(root).create()
    ledger = open_ledger(folder)
    store_documents(ledger, read_documents([corpus])[0], has_consent=True)
    memory = Memory(folder, ledger, DEFAULTS)
    memory.update()
    assert memory.notice is None, memory.notice
    return memory


def recalls(memory, queries, k):
    found = ({hit.doc_id for hit in memory.search(query["text"], k, LATER)} for query in queries)
    return [np.isin(query["relevant"], list(ids)).mean() for query, ids in zip(queries, found, strict=True)]


def measure(sets, changes):
    by_kind = {"locomo": [], "hotpotqa": []}
    for name, (memory, queries) in sets.items():
        memory.settings = DEFAULTS.model_copy(update=changes)
        by_kind[name.partition("_")[0]] += recalls(memory, queries, 5 if name == "hotpotqa" else 10)
    return {
        "locomo_recall_at_10": np.mean(by_kind["locomo"]),
        "hotpotqa_recall_at_5": np.mean(by_kind["hotpotqa"]),
    }


def gate(sets):
    """Each set's own questions, against those of the other kind of set."""
    own, foreign = [], []
    for name, (memory, queries) in sets.items():
        memory.settings = DEFAULTS
        others = sets["locomo_1" if name == "hotpotqa" else "hotpotqa"][1]
        for verdicts, asked in ((own, queries), (foreign, others)):
            verdicts += [memory.search(query["text"], 3, LATER).is_enough for query in asked]
    return {"own_questions_enough": np.mean(own), "foreign_questions_enough": np.mean(foreign)}


def large_workspace(root, data):
    """Real sentences shuffled into passages. Their vectors are random, which costs a search the same."""
    rng = np.random.default_rng(0)
    rows = [row for path in sorted(data.glob("*/corpus.jsonl")) for row in lines(path)]
    sentences = [sentence for row in rows for sentence in row["text"].split(". ")]
    documents = [
        {
            "document": f"d{number}",
            "title": rows[rng.integers(len(rows))].get("title", ""),
            "text": ". ".join(sentences[each] for each in rng.integers(len(sentences), size=4))[
                :1100
            ].replace("\n", " "),
            "author": f"Writer{number % 50}",
            "thread": f"t{number // 20}",
        }
        for number in range(CHUNKS)
    ]
    folder = Folder(root).create()
    ledger = open_ledger(folder)
    store_documents(ledger, documents, has_consent=True)
    Memory(folder, ledger, DEFAULTS.model_copy(update={"embeddings": "none"})).update()
    vectors = rng.normal(size=(CHUNKS, 384)).astype(np.float32) / np.float32(384**0.5)
    with open_index(folder, is_for_writing=True) as index:
        index.add_vectors(list(enumerate(vectors, 1)))
        index.set_state(embedder=f"local {DEFAULTS.embedding_model}", embedded_through=CHUNKS)


def time_searches(root, data):
    workspace = Workspace(Folder(root))
    queries = [row["text"] for path in sorted(data.glob("*/queries.jsonl")) for row in lines(path)][::3]
    workspace.search(queries[0])
    seconds = []
    for query in queries:
        started = time.perf_counter()
        workspace.search(query)
        seconds.append(time.perf_counter() - started)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        json.dumps(
            {
                "median_ms": 1000 * np.median(seconds),
                "p95_ms": 1000 * np.quantile(seconds, 0.95),
                "peak_mb": megabytes,
            }
        )
    )


def main():
    paths = [Path(each) for each in sys.argv[1:] if not each.startswith("--")]
    if "--build" in sys.argv or "--time" in sys.argv:
        return (large_workspace if "--build" in sys.argv else time_searches)(*paths)
    data = (paths[0] if paths else Path(__file__).parents[2] / "shared" / "data") / "retrieval"
    with tempfile.TemporaryDirectory() as scratch:
        root, results = Path(scratch), {}
        if "--speed" in sys.argv:
            # Each in a process of its own, so that the peak memory is the search's alone.
            subprocess.run([sys.executable, __file__, "--build", root, data], check=True)
            results["speed"] = json.loads(
                subprocess.check_output([sys.executable, __file__, "--time", root, data])
            )
        else:
            sets = {
                path.name: (indexed(root / path.name, path / "corpus.jsonl"), lines(path / "queries.jsonl"))
                for path in sorted(data.iterdir())
            }
            variants = RERANKER if "--reranker" in sys.argv else VARIANTS
            results = {name: measure(sets, changes) for name, changes in variants.items()} | {
                "gate": gate(sets)
            }
    with open_run(find_folder("benchmarks").create(), "retrieval", "stages", {}) as parent:
        for name, figures in results.items():
            with parent.child(name) as run:
                run.log((VARIANTS | RERANKER).get(name, {}), figures)
    print(
        tabulate([{"": name, **figures} for name, figures in results.items()], headers="keys", floatfmt=".3f")
    )


if __name__ == "__main__":
    main()
