"""Checkpoints for councils and tasks: each step's result is stored, so an interrupted run can resume."""

import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic import TypeAdapter

from kobo.ledger.store import Ledger
from kobo.records.ledger_schema import STEP

Result = TypeVar("Result")


class Checkpoints:
    """The stored results of one run's finished steps. The caller must hold the run's lease."""

    def __init__(self, ledger: Ledger, run: str) -> None:
        self.ledger, self.run = ledger, run
        self._cites_lock = threading.Lock()
        with ledger.read() as reader:
            steps = reader.current(STEP, [run])
        self._results = {step["step"]: step["result"] for step in steps}
        # The ids of the documents that the run has read. Erasing one also erases the checkpoints that cite
        # it.
        self.cites: set[str] = {name for step in steps for name in step.get("cites", [])}

    def cite(self, doc_ids: Iterable[str]) -> None:
        """Record that the run has read these documents. Every later checkpoint cites them."""
        # Build a new set rather than change the old one, which other threads may be reading.
        with self._cites_lock:
            self.cites = self.cites.union(doc_ids)

    def has(self, step: str) -> bool:
        return step in self._results

    def once(self, step: str, result_type: type[Result], work: Callable[[], Result]) -> Result:
        """Return the step's stored result. If there is none yet, call `work` and store what it returns.

        The result is stored as JSON, and `result_type` is the type that it is read back as.
        """
        adapter: TypeAdapter[Any] = TypeAdapter(result_type)
        if step not in self._results:
            result = adapter.dump_python(work(), mode="json")
            with self.ledger.write("step") as writer:
                writer.append(
                    STEP, [{"run": self.run, "step": step, "result": result, "cites": sorted(self.cites)}]
                )
            self._results[step] = result
        return adapter.validate_python(self._results[step])
