"""Prompts and answers that come as chat messages, turned into plain texts."""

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
    """What was asked and what was answered. The answer is empty if its messages do not end in one.

    Turns that come before the answer belong to the prompt, which then reads as a transcript.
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
    """Many datasets repeat the prompt at the start of each answer's messages, and some reword it."""
    repeated = {turn.text for turn in history}
    asked = [turn for turn in asked if turn.text not in repeated]
    opener = next((turn.role for turn in history if turn.role != "system"), None)
    if asked and asked[-1].role == opener == "user":
        asked.pop()
    return asked + history


def _text_and_turns(text: str) -> tuple[str, list[_Turn] | None]:
    """A message's content may come without its message, as a list of text parts."""
    value = _opened(text)
    if isinstance(value, list) and value and all(map(_is_text_part, map(_opened, value))):
        text = _content(value).strip()
        value = _opened(text)
    return text, _turns(value)


def _is_text_part(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in _TEXT_PARTS and "text" in part


def _turns(value: Any) -> list[_Turn] | None:
    """None for anything but chat messages, so that an answer which is other JSON stays as it is."""
    if isinstance(value, dict):
        value = _opened(value["messages"]) if "messages" in value else [value]
    if not isinstance(value, list) or not value:
        return None
    turns = []
    for message in map(_opened, value):
        if not isinstance(message, dict) or message.keys().isdisjoint(_BODIES):
            return None
        if (role := _ROLES.get(str(message.get("role") or message.get("from")).lower())) is None:
            return None
        body = next(name for name in _BODIES if name in message)
        content = _typed_parts(message[body]) if body == "parts" else message[body]
        turns.append(_Turn(role, _content(content).strip()))
    return turns


def _typed_parts(parts: Any) -> Any:
    """Gemini's parts name no type, may be bare texts, and may hold the model's thoughts."""
    if not isinstance(parts := _opened(parts), list):
        return parts
    opened = [part if isinstance(part := _opened(each), dict) else {"text": each} for each in parts]
    return [part | {"type": "text"} for part in opened if not part.get("thought")]


def _content(content: Any) -> str:
    """A message's text, which may be in parts beside images and tool calls."""
    if isinstance(parts := _opened(content), list):
        parts = list(map(_opened, parts))
        is_typed = all(isinstance(part, dict) and "type" in part for part in parts)
        if is_typed and (isinstance(content, list) or any(part["type"] == "text" for part in parts)):
            return "\n".join(str(part["text"]) for part in parts if part.get("text"))
    if content is None or isinstance(content, str):
        return content or ""
    return json.dumps(content, ensure_ascii=False, default=str)


def _opened(value: Any) -> Any:
    """A cell holds nested values as JSON, a Parquet cell at each level, and pandas' CSV as Python."""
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
