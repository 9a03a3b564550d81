"""Converting MLflow's evaluated traces and table rows into calls, before a score is chosen as the grade."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from kobo.importers.files.json_size import JsonSize
from kobo.importers.files.limits import MemoryAllowance
from kobo.importers.tools.common.json_files import json_records, parse_json, refused_if_malformed
from kobo.importers.tools.common.short_names import LONGEST_NAME, fingerprint, shortened
from kobo.importers.tools.common.tool_log import LoggedCall
from kobo.importers.tools.common.values import context_tags
from kobo.importers.tools.mlflow.store import Run, Store, Trace

_MODEL_KEYS = ("model", "model_name", "model_id", "llm", "llm_model", "agent", "agent_name")
_VARIANT_KEY = re.compile(
    r"prompt(?!_tokens)|variant|temperature|shots?$|^((model|app|agent)_)?version$", re.I
)
_MADE_UP_RUN_NAME = re.compile(r"[a-z]+-[a-z]+-\d{1,3}")
_MODEL_SPANS = ("LLM", "CHAT_MODEL")
# The rest of a request to a model is its name and settings, which are no part of the case.
_REQUEST_CONTENT = ("messages", "input", "prompt", "contents")

_METRIC_COLUMN = re.compile(r"/(score|justification)$|(latency|token_count)$")
_TARGET_COLUMN = re.compile(r"target|truth|label|expected|reference|gold", re.I)
_RESPONSE_COLUMN = re.compile(r"output|pred|response|result|completion|generat", re.I)
_RETRIEVED_COLUMN = re.compile(r"retriev|source_doc", re.I)


@dataclass(frozen=True)
class Case:
    call: LoggedCall
    run: Run
    # Each score's value, and when it was given.
    scores: dict[str, tuple[Any, datetime | None]]


def trace_cases(traces: list[Trace], run: Run, store: Store) -> Iterator[Case]:
    traces = sorted(traces, key=lambda trace: (trace.started_at, trace.id))
    # A trace that failed early names no model, and must count against the same agent as the others.
    usual_model = next(filter(None, map(_model_in_spans, traces)), None)
    for trace in traces:
        root: Any = next((each for each in trace.spans if not _parent_of(each)), {})
        inputs = _inputs(trace, root)
        model_id = trace.metadata.get("mlflow.modelId") or run.model_id
        agent, variant = _agent_and_variant(run, model_id, _model_in_spans(trace) or usual_model, store)
        # For ready-made outputs MLflow makes up a trace, whose duration is not the model's.
        is_timed = trace.duration_ms is not None and root.get("name") != "root_span"
        call = LoggedCall(
            question=_question(inputs, inputs) if inputs else trace.id,
            agent=agent,
            variant=variant or _linked_prompts(trace.tags),
            sample=trace.id[-12:],
            made_at=trace.started_at,
            status="failed" if trace.is_error else "answered",
            cost_usd=_cost(trace),
            latency_seconds=(trace.duration_ms or 0) / 1000 if is_timed else None,
            prompt=_text(inputs),
            response=_text(_attribute(root, "mlflow.spanOutputs")),
            domain=_domain(run),
            tags=_own_tags(run.tags | trace.tags),
        )
        in_order = sorted(trace.feedback, key=lambda each: each.given_at)
        yield Case(call, run, {each.name: (each.value, each.given_at) for each in in_order})


def table_cases(run: Run, store: Store) -> Iterator[Case]:
    tries: Counter[str] = Counter()
    for file in run.tables:
        for place, table in json_records(file):
            with refused_if_malformed("MLflow", place):
                for cells in table["data"]:
                    yield _row_case(dict(zip(table["columns"], cells, strict=True)), run, store, tries)


def _row_case(cells: dict[Any, Any], run: Run, store: Store, tries: Counter[str]) -> Case:
    """Convert a table's row, going by the order of its columns: inputs, target, output, metrics."""
    row = {str(name): value for name, value in cells.items()}
    plain = [name for name in row if not _METRIC_COLUMN.search(name) and not _RETRIEVED_COLUMN.search(name)]
    outputs = [name for name in plain if _RESPONSE_COLUMN.search(name) and not _TARGET_COLUMN.search(name)]
    response = "outputs" if "outputs" in plain else (outputs or plain)[-1]
    given = plain[: plain.index(response)]
    case = {name: row[name] for name in given if name not in (*outputs, *_MODEL_KEYS)}
    if not case:
        raise ValueError("it has no column of inputs")
    prompt = next((case[name] for name in ("inputs", "question", "prompt") if name in case), None)
    prompt = prompt or next(iter(case.values()))
    scores = {name.removesuffix("/score"): value for name, value in row.items() if name.endswith("/score")}
    if run.has_exact_match and len(given) > 1:
        # MLflow keeps only the mean of this metric.
        scores.setdefault("exact_match", row[given[-1]] == row[response])
    question = _question(prompt, case)
    # A table with no run has nothing but its content to tell it from another.
    sample = run.id[:8] or fingerprint(row)
    tries[question + sample] += 1
    named = next((_text(row[name]) for name in _MODEL_KEYS if name in given), None)
    agent, variant = _agent_and_variant(run, run.model_id, named, store)
    latency = row.get("latency")
    call = LoggedCall(
        question=question,
        agent=named or agent,
        variant=variant,
        sample=f"{sample} {tries[question + sample]}".removesuffix(" 1"),
        made_at=run.started_at,
        # Where MLflow did not call the model, it logs a latency of 0.
        latency_seconds=latency if isinstance(latency, int | float) and latency > 0 else None,
        prompt=_text(prompt),
        response=_text(row[response]),
        domain=_domain(run),
        tags=_own_tags(run.tags),
    )
    return Case(call, run, {name: (value, run.started_at) for name, value in scores.items()})


def _agent_and_variant(
    run: Run, model_id: str | None, called: str | None, store: Store
) -> tuple[str | None, str | None]:
    stated = next(
        (each[key] for each in (run.params, run.tags) for key in _MODEL_KEYS if each.get(key)), None
    )
    logged = store.model_names.get(model_id or "")
    run_name = None if _MADE_UP_RUN_NAME.fullmatch(run.name) else run.name
    function = run.tags.get("mlflow.genaiEvaluate.agent.function", "").rpartition(".")[2]
    agent = stated or logged or called or run_name or (function if function.isidentifier() else None)
    settings = [
        f"{name}={value if len(value) <= LONGEST_NAME else fingerprint(value)}"
        for name, value in sorted(run.params.items())
        if _VARIANT_KEY.search(name)
    ]
    # Logged models are versions of an application, and many have the same name.
    version = [model_id[:10]] if model_id else []
    return agent, " ".join(settings + version) or _linked_prompts(run.tags)


def _linked_prompts(tags: dict[str, str]) -> str | None:
    prompts = parse_json(tags.get("mlflow.linkedPrompts", "[]"), "The tag mlflow.linkedPrompts")
    return " ".join(sorted(f"{each['name']}/{each['version']}" for each in prompts)) or None


def _question(prompt: Any, case: Any) -> str:
    """Return a case's id, made from its content because MLflow gives it no id that lasts between runs."""
    return f"{shortened(_text(prompt) or '')} {fingerprint(case, 12)}".strip()


def _inputs(trace: Trace, root: Any) -> Any:
    # The copy in the metadata is cut short where it is long, and is then no JSON.
    inputs = _attribute(root, "mlflow.spanInputs") or _decoded(trace.metadata.get("mlflow.traceInputs"), None)
    if isinstance(inputs, dict) and _attribute(root, "mlflow.spanType") in _MODEL_SPANS:
        return {name: inputs[name] for name in _REQUEST_CONTENT if name in inputs} or inputs
    return inputs


def _model_in_spans(trace: Trace) -> str | None:
    models = set()
    for span in trace.spans:
        if _attribute(span, "mlflow.spanType") in _MODEL_SPANS:
            inputs = _attribute(span, "mlflow.spanInputs")
            # The name that was asked for comes first, since a call that failed has no other.
            asked = inputs.get("model") if isinstance(inputs, dict) else None
            models.add(_text(asked or _attribute(span, "mlflow.llm.model")))
    return "+".join(sorted(filter(None, models))) or None


def _cost(trace: Trace) -> float | None:
    if whole := _decoded(trace.metadata.get("mlflow.trace.cost"), None):
        return float(whole.get("total_cost") or 0) or None
    priced = {each.get("span_id"): each for each in trace.spans if _attribute(each, "mlflow.llm.cost")}
    # A framework's span repeats the cost of the model's span inside it.
    outermost = [each for each in priced.values() if _parent_of(each) not in priced]
    return (
        float(sum(_attribute(each, "mlflow.llm.cost").get("total_cost") or 0 for each in outermost)) or None
    )


def _parent_of(span: Any) -> Any:
    return span.get("parent_span_id") or span.get("parent_id")


def _attribute(span: Any, name: str) -> Any:
    """Return a span's attribute, decoded from the JSON text that MLflow stores it as."""
    text = (span.get("attributes") or {}).get(name)
    return _decoded(text, text)


def _decoded(text: Any, otherwise: Any) -> Any:
    if isinstance(text, str):
        JsonSize(MemoryAllowance("A value in an MLflow trace")).add(text)
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return otherwise


def _text(value: Any) -> str | None:
    while isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _domain(run: Run) -> str | None:
    return None if run.experiment in (None, "Default") else str(run.experiment)


def _own_tags(tags: dict[str, str]) -> dict[str, str]:
    return context_tags(
        {name: tag for name, tag in tags.items() if not name.startswith(("mlflow.", "eval."))}
    )
