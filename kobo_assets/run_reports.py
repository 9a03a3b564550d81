"""What a council's, a task's or an import's run says of itself: tags for the list of runs, and metadata.

Dagster's history outlives an erasure. So a run names its question, task or file and gives answers and
figures, but no reasoning, document or prompt. Users' words go only where Dagster draws plain text: in tags,
messages, table cells and text metadata, and never in a description or in markdown.
"""

from collections.abc import Mapping
from urllib.parse import urlencode

import dagster as dg

from kobo.agents.obstacles import Setback
from kobo.base.folder import Folder
from kobo_assets.metadata import Metadata
from kobo_assets.runtime.addresses import address_of

QUESTION_TAG = "kobo/question"
TASK_TAG = "kobo/task"
FILE_TAG = "kobo/file"
# How the run ended, in a few words.
RESULT_TAG = "kobo/result"
REFUSED, FAILED, NOTHING_TO_DO = "refused", "failed", "nothing to do"
# A result that goes on to name the obstacle.
BLOCKED = "blocked: "
# Dagster's UI hides tags that begin with a dot and its own name.
MONTH_SPENT_TAG = ".dagster/kobo_month_spent_usd"

_LINE_CHARACTERS = 200
_REASONS_SHOWN = 10


def one_line(text: str, limit: int = _LINE_CHARACTERS) -> str:
    """A user's text, cut to a line that any database can store."""
    line = " ".join(text.replace("\0", " ").encode(errors="replace").decode().split())
    return line if len(line) <= limit else line[:limit] + "…"


def link_to_app(folder: Folder, page: str, name: str) -> dg.UrlMetadataValue:
    return dg.MetadataValue.url(f"{address_of(folder, 'Review')}/{page}?{urlencode({'id': name})}")


class RunReport:
    """Gathers what became of each thing that a run works on.

    A sensor's run has one, as a rule. A run that a person launches has all that are due.
    """

    def __init__(self, context: dg.AssetExecutionContext, things: str) -> None:
        self._context, self._things = context, things
        self._done: list[Metadata] = []
        self._failed: list[tuple[str, Metadata]] = []
        self._results: list[str] = []
        # A run that is executed again inherits the tags of the first, whose result is not its own.
        if RESULT_TAG in context.run.tags:
            self.tag({RESULT_TAG: "executed again"})

    def tag(self, tags: Mapping[str, str]) -> None:
        self._context.instance.add_run_tags(self._context.run.run_id, tags)

    def add_done(self, result: str, message: str, metadata: Metadata) -> None:
        self._context.log.info(message)
        self._done.append(metadata)
        self._results.append(result)

    def add_failure(self, result: str, message: str, metadata: Metadata) -> None:
        """The failure also becomes an observation, which is how it shows on the asset's page."""
        metadata = {**metadata, "result": result}
        self._context.log_event(dg.AssetObservation(self._context.asset_key, metadata=metadata))
        self._failed.append((message, metadata))
        self._results.append(result)

    def add_setback(self, setback: Setback, what_failed: str, about: Metadata) -> None:
        result, what_next = FAILED, "It is tried again after a wait."
        if setback.obstacle:
            result = BLOCKED + setback.obstacle
            what_next = "It is not tried again until something that bears on this changes."
        if setback.month_spent_usd is not None:
            self.tag({MONTH_SPENT_TAG: repr(setback.month_spent_usd)})
        reason = f"{one_line(setback.reason, 10 * _LINE_CHARACTERS).rstrip('.')}."
        self.add_failure(result, f"{what_failed} {reason} {what_next}", {**about, "reason": reason})

    def finish(self) -> dg.MaterializeResult:
        """Tag the run with its result, and return its materialisation or raise its failure."""
        results = list(dict.fromkeys(self._results)) or [NOTHING_TO_DO]
        if len(self._results) > 1:
            # So that a filter on the tag finds every run with a refusal.
            results = [REFUSED if REFUSED in results else FAILED if self._failed else "done"]
        self.tag({RESULT_TAG: one_line(results[0])})
        if len(self._done) == 1 and not self._failed:
            return dg.MaterializeResult(metadata=self._done[0])
        for metadata in self._done:
            self._context.log_event(dg.AssetMaterialization(self._context.asset_key, metadata=metadata))
        if not self._failed:
            return dg.MaterializeResult(metadata={self._things: len(self._done)})
        messages = [message for message, _ in self._failed[:_REASONS_SHOWN]]
        if (more := len(self._failed) - len(messages)) > 0:
            messages.append(f"The run's observations give {more:,} more.")
        raise dg.Failure("\n".join(messages), self._failed[0][1] if len(self._failed) == 1 else None)
