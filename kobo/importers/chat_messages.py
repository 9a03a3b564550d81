"""Converting prompts and answers that are logged as chat messages into plain text."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

# ShareGPT's and Gemini's names beside OpenAI's.
_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model", "bot"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
# Where OpenAI, ShareGPT and Gemini keep a message's text.
_BODIES = ("content", "value", "parts")
_TEXT_PARTS = ("text", "input_text", "output_text")
_OPENING = re.compile(r"""\s*(\[\s*"?)?\{\s*\\?["']""")
# Python's own parser takes hundreds of bytes for each character.
_LONGEST_LITERAL = 10**6


class _Turn(NamedTuple):
    role: str
    text: str


def plain_exchange(prompt: str, answer: str) -> tuple[str, str]:
    """Return the prompt and the answer as plain text.

    The answer is empty if its messages do not end with the assistant's. Turns that come before the answer are
    added to the prompt, which then reads as a transcript.
    """
    prompt, asked = _text_and_turns(prompt)
    answer, said = _text_and_turns(answer)
    if asked is None and said is None:
        return prompt, answer
    earlier = [_Turn("user", prompt)] if asked is None else asked
    if said is not None:
        *history, last = said
        answer = last.text if last.role == "assistant" else ""
        earlier = _joined(earlier, history)
    earlier = [turn for turn in earlier if turn.text]
    if [turn.role for turn in earlier] == ["user"]:
        return earlier[0].text, answer
    return "\n\n".join(f"{turn.role.capitalize()}: {turn.text}" for turn in earlier), answer


def _joined(asked: list[_Turn], history: list[_Turn]) -> list[_Turn]:
    """Join a prompt's turns to those before the answer, dropping any that the history repeats or rewords."""
    repeated = {turn.text for turn in history}
    asked = [turn for turn in asked if turn.text not in repeated]
    opener = next((turn.role for turn in history if turn.role != "system"), None)
    if asked and asked[-1].role == opener == "user":
        asked.pop()
    return asked + history


def _text_and_turns(text: str) -> tuple[str, list[_Turn] | None]:
    """Return a cell's text, with any list of text parts joined, and its turns if it holds messages."""
    value = _parsed_if_nested(text)
    if isinstance(value, list) and value and all(map(_is_text_part, map(_parsed_if_nested, value))):
        text = _content(value).strip()
        value = _parsed_if_nested(text)
    return text, _turns(value)


def _is_text_part(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in _TEXT_PARTS and "text" in part


def _turns(value: Any) -> list[_Turn] | None:
    """Return the turns of chat messages, or None for any other value, so that other JSON stays as it is."""
    if isinstance(value, dict):
        value = _parsed_if_nested(value["messages"]) if "messages" in value else [value]
    if not isinstance(value, list) or not value:
        return None
    turns = []
    for message in map(_parsed_if_nested, value):
        if not isinstance(message, dict) or message.keys().isdisjoint(_BODIES):
            return None
        if (role := _ROLES.get(str(message.get("role") or message.get("from")).lower())) is None:
            return None
        body = next(name for name in _BODIES if name in message)
        content = _typed_parts(message[body]) if body == "parts" else message[body]
        turns.append(_Turn(role, _content(content).strip()))
    return turns


def _typed_parts(parts: Any) -> Any:
    """Give Gemini's parts the type that other providers' parts have, and drop the model's thoughts."""
    if not isinstance(parts := _parsed_if_nested(parts), list):
        return parts
    opened = [part if isinstance(part := _parsed_if_nested(each), dict) else {"text": each} for each in parts]
    return [part | {"type": "text"} for part in opened if not part.get("thought")]


def _content(content: Any) -> str:
    """Return a message's text, without any images and tool calls among its parts."""
    if isinstance(parts := _parsed_if_nested(content), list):
        parts = list(map(_parsed_if_nested, parts))
        is_typed = all(isinstance(part, dict) and "type" in part for part in parts)
        if is_typed and (isinstance(content, list) or any(part["type"] == "text" for part in parts)):
            return "\n".join(str(part["text"]) for part in parts if part.get("text"))
    if content is None or isinstance(content, str):
        return content or ""
    return json.dumps(content, ensure_ascii=False, default=str)


def _parsed_if_nested(value: Any) -> Any:
    """Parse text that holds a nested value as JSON or as a Python literal. Return anything else as it is."""
    if isinstance(value, str) and _OPENING.match(value):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
        if len(value) <= _LONGEST_LITERAL:
            with (
                suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
                warnings.catch_warnings(action="ignore"),
            ):
                return ast.literal_eval(value)
    return value
