"""Asking OpenAI, or any server with its Chat Completions API, such as vLLM, Ollama or llama.cpp."""

import math
import re
from typing import Any

from kobo.llm.providers.messages import CUT_OFF, Reply, Request, Stop, Usage, unfinished
from kobo.llm.providers.route import Route, host_of

# OpenAI says "stop". The others are how compatible servers say it, and some give no reason at all.
_FINISHED = ("stop", "eos", "eos_token", "stop_sequence", "end_turn", None)
_TAKES_EFFORT = re.compile(r"(o\d|gpt-[5-9])(?!.*chat)")
# Strict mode refuses a whole schema for a keyword that the model does not support, and these differ by model.
_BOUNDS = ("minLength", "maxLength", "minItems", "maxItems", "minimum", "maximum")
# Tokenizers split text into pieces like these before they merge bytes, so each is at least one token.
_PIECE = re.compile(r"\W?[^\W\d]+|\d{1,3}| ?[^\w\s]+")
# Ollama's smallest default context is 2,048 tokens, and it may keep only half of that.
_LEAST_KEPT_TOKENS = 1024


def ask_openai(completions: Any, route: Route, request: Request, timeout_seconds: float) -> Reply:
    content: Any = request.prompt
    if request.png:
        image = {"url": f"data:image/png;base64,{request.png_base64}"}
        content = [{"type": "text", "text": request.prompt}, {"type": "image_url", "image_url": image}]
    # A small model needs the bounds, or it may write on until it is cut off.
    schema = request.schema if route.is_self_hosted else _for_strict_mode(request.schema)
    completion = completions.create(
        model=route.model,
        messages=[{"role": "system", "content": request.system}, {"role": "user", "content": content}],
        response_format={
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": True, "schema": schema},
        },
        timeout=timeout_seconds,
        **_options(route, request),
    )
    choice, usage = completion.choices[0], completion.usage
    logprobs = [token.logprob for token in (choice.logprobs and choice.logprobs.content) or []]
    is_prompt_cut = usage and not route.is_openai_model and _is_prompt_cut(request, usage.prompt_tokens)
    return Reply(
        _text(choice.message.content),
        _prompt_cut(usage.prompt_tokens) if is_prompt_cut else _stop(choice),
        _usage(usage) if usage else None,
        sum(map(math.exp, logprobs)) / len(logprobs) if logprobs else None,
    )


def _options(route: Route, request: Request) -> dict[str, Any]:
    # OpenAI's newer models take only the new name, and some other servers only the old.
    is_openai = route.is_openai_model or host_of(route.address or "//openai.com").endswith(
        ("openai.com", "azure.com")
    )
    options: dict[str, Any] = {"max_completion_tokens" if is_openai else "max_tokens": request.max_tokens}
    if request.wants_logprobs:
        options["logprobs"] = True
    if request.effort and _TAKES_EFFORT.match(route.model):
        options["reasoning_effort"] = request.effort
    return options


def _for_strict_mode(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema without what strict mode may refuse. The prompt still shows it, and the reader checks it."""
    kept = {keyword: value for keyword, value in schema.items() if keyword not in _BOUNDS}
    if any(re.search(r'["\n\t\\]', str(value)) for value in kept.get("enum", ())):
        del kept["enum"]
    for keyword in kept.keys() & {"properties", "$defs"}:
        kept[keyword] = {name: _for_strict_mode(each) for name, each in kept[keyword].items()}
    if "anyOf" in kept:
        kept["anyOf"] = [_for_strict_mode(each) for each in kept["anyOf"]]
    if "items" in kept:
        kept["items"] = _for_strict_mode(kept["items"])
    return kept


def _text(content: str | list[dict[str, Any]] | None) -> str:
    """Mistral's thinking models give a list of parts, of which only the text is the reply."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return content or ""


def _stop(choice: Any) -> Stop | None:
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return Stop("refusal", "the model refused")
    if choice.finish_reason == "length":
        return CUT_OFF
    return None if choice.finish_reason in _FINISHED else unfinished(choice.finish_reason)


def _usage(usage: Any) -> Usage:
    cached = (usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens) or 0
    # Some providers bill thinking but count it only in the total.
    written = max(usage.completion_tokens, (usage.total_tokens or 0) - usage.prompt_tokens)
    return Usage(max(usage.prompt_tokens - cached, 0), written, cached)


def _is_prompt_cut(request: Request, read_tokens: int) -> bool:
    """Whether the server read less than was sent. Ollama cuts a prompt to fit, and says so only in its log.

    Either it reports clearly fewer tokens than any tokenizer could make of the text, or it reports exactly
    a power of two, as a full context is, for a text that is likely to be longer.
    """
    text = request.system + request.prompt
    if read_tokens < _LEAST_KEPT_TOKENS:
        return False
    is_full_context = read_tokens > _LEAST_KEPT_TOKENS and read_tokens.bit_count() == 1
    return read_tokens < 0.85 * len(_PIECE.findall(text)) or (is_full_context and read_tokens < len(text) / 4)


def _prompt_cut(read_tokens: int) -> Stop:
    return Stop(
        "prompt_cut",
        f"the server cut the prompt to {read_tokens:,} tokens, so the reply was not used. Give it a longer "
        "context (start Ollama with OLLAMA_CONTEXT_LENGTH=16384, or set the model's num_ctx), or lower "
        "memory.budget_tokens",
    )
