"""The requests that Anthropic and OpenAI refuse, by their docs and SDKs, with the error that each gives."""

import re


def refusal_of(body, is_claude):
    """The status and error object for a request that the real service would refuse, or None."""
    return _by_anthropic(body) if is_claude else _by_openai(body)


def parts_of(schema):
    yield schema
    inner = [
        *schema.get("properties", {}).values(),
        *schema.get("$defs", {}).values(),
        *schema.get("anyOf", ()),
    ]
    for each in inner + ([schema["items"]] if "items" in schema else []):
        yield from parts_of(each)


def _by_anthropic(body):
    output = body["output_config"]
    if "effort" in output and re.match(r"claude-(haiku|sonnet)-4-5", body["model"]):
        return _invalid("This model does not support the effort parameter.")
    for part in parts_of(output["format"]["schema"]):
        if part.keys() & {"minimum", "maximum", "minLength", "maxLength", "maxItems"} or _is_open(part):
            return _invalid("output_config.format.schema: a keyword is not supported")
    return None


def _by_openai(body):
    """Other servers take what they do not know, so only OpenAI's own models refuse."""
    model, reply = body["model"], body["response_format"]["json_schema"]
    if not re.match(r"gpt-\d|o\d", model):
        return None
    thinks = not model.startswith("gpt-4")
    if model.startswith("o") and body.get("logprobs"):
        return 403, {"message": "You are not allowed to request logprobs from this model", "param": None}
    for name in body.keys() & ({"logprobs", "max_tokens"} if thinks else {"reasoning_effort"}):
        return _invalid(f"Unsupported parameter: '{name}' is not supported with this model.", name)
    for part in parts_of(reply["schema"]) if reply.get("strict") else ():
        is_partly_required = set(part.get("properties", ())) != set(part.get("required", ()))
        has_quote = any('"' in value for value in part.get("enum", ()))
        if (
            _is_open(part)
            or is_partly_required
            or has_quote
            or part.keys() & {"default", "minLength", "maxLength"}
        ):
            return _invalid("Invalid schema for response_format 'reply'", "response_format")
    return None


def _is_open(part):
    return part.get("type") == "object" and part.get("additionalProperties") is not False


def _invalid(message, parameter=None):
    return 400, {"type": "invalid_request_error", "message": message} | (
        {"param": parameter} if parameter else {}
    )
