"""Checkpoints: a step of a run is done once, and a rerun reads its result back."""

import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic import TypeAdapter

from kobo.ledger.store import Ledger
from kobo.records.record_types import STEP

Result = TypeVar("Result")


class Checkpoints:
    """For a caller that holds the run's lease."""

    def __init__(self, ledger: Ledger, run: str) -> None:
        self.ledger, self.run = ledger, run
        self._citing = threading.Lock()
        with ledger.read() as reader:
            steps = reader.current(STEP, [run])
        self._done = {step["step"]: step["result"] for step in steps}
        # The documents that the run has read. Forgetting one erases the run's working.
        self.cites: set[str] = {name for step in steps for name in step.get("cites", [])}

    def cite(self, doc_ids: Iterable[str]) -> None:
        # Replaced and not changed, since other threads read it.
        with self._citing:
            self.cites = self.cites.union(doc_ids)

    def has(self, step: str) -> bool:
        return step in self._done

    def once(self, step: str, shape: type[Result], work: Callable[[], Result]) -> Result:
        adapter: TypeAdapter[Any] = TypeAdapter(shape)
        if step not in self._done:
            result = adapter.dump_python(work(), mode="json")
            with self.ledger.write("step") as writer:
                writer.append(
                    STEP, [{"run": self.run, "step": step, "result": result, "cites": sorted(self.cites)}]
                )
            self._done[step] = result
        return adapter.validate_python(self._done[step])
