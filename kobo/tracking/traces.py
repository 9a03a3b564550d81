"""Model calls as MLflow traces: ids, timings, tokens and cost, and none of the text."""

from collections import defaultdict

from kobo.base.clock import to_utc
from kobo.base.folder import Folder
from kobo.ledger.leases import hashed_name
from kobo.ledger.store import Ledger
from kobo.records.ledger_schema import MODEL_CALL
from kobo.records.typed_records import Fields
from kobo.tracking.experiments import MODEL_CALLS, experiment_id
from kobo.tracking.store import open_client, tracking_uri

_LAST_ROW = "kobo.last_row"
_FIGURES = (
    "provider",
    "model",
    "tier",
    "status",
    "input_tokens",
    "output_tokens",
    "cache_read_tokens",
    "cost_usd",
)


def mirror_traces(folder: Folder, ledger: Ledger) -> int:
    """Log one trace for each run that has new model calls, and return the number of those calls."""
    with ledger.read() as reader:
        if not (last := reader.latest_row([MODEL_CALL])):
            return 0
    import mlflow

    client, experiment = open_client(folder), experiment_id(folder, MODEL_CALLS)
    done = int(client.get_experiment(experiment).tags.get(_LAST_ROW, 0))
    by_run: dict[str, list[Fields]] = defaultdict(list)
    with ledger.read() as reader:
        for row in reader.rows_about(MODEL_CALL.name, reader.subjects(MODEL_CALL, rows=[[done + 1, last]])):
            if done < row.id <= last:
                by_run[row.subject].append(row.fields)
    # Traces are exported to the process's tracking address, whatever the client's is.
    before = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    mlflow.set_tracking_uri(tracking_uri(folder))
    try:
        for run, calls in by_run.items():
            ends = [int(to_utc(call["at"]).timestamp() * 1e9) for call in calls]
            starts = [end - int(call["seconds"] * 1e9) for end, call in zip(ends, calls, strict=True)]
            name = run.partition(":")[0].partition(" ")[0]
            root = client.start_trace(
                name, tags={"run": hashed_name(run)}, experiment_id=experiment, start_time_ns=min(starts)
            )
            for call, start, end in zip(calls, starts, ends, strict=True):
                figures = {figure: call[figure] for figure in _FIGURES if figure in call}
                span = client.start_span(
                    call["step"].partition(":")[0],
                    root.trace_id,
                    root.span_id,
                    "LLM",
                    attributes=figures,
                    start_time_ns=start,
                )
                client.end_span(
                    root.trace_id,
                    span.span_id,
                    status="OK" if call["status"] == "ok" else "ERROR",
                    end_time_ns=end,
                )
            client.end_trace(root.trace_id, end_time_ns=max(ends))
        mlflow.flush_trace_async_logging()
    finally:
        mlflow.set_tracking_uri(before)  # type: ignore[arg-type]
    client.set_experiment_tag(experiment, _LAST_ROW, str(last))
    return sum(map(len, by_run.values()))
