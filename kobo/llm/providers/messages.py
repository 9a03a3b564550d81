"""A request to a model and its reply, in a form that is the same for every provider."""

import base64
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Request:
    system: str
    prompt: str
    schema: dict[str, Any]
    # The limit on the reply and the thinking before it, together.
    max_tokens: int
    png: bytes | None = None
    # How hard the model should think. None leaves it to the model.
    effort: str | None = None
    wants_logprobs: bool = False

    @property
    def png_base64(self) -> str:
        return base64.b64encode(self.png or b"").decode()


@dataclass(frozen=True)
class Usage:
    """The tokens of one call. `input_tokens` leaves out those that were read from or written to a cache."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class Stop:
    """Why a model's text is not a finished reply."""

    kind: Literal["refusal", "cut_off", "prompt_cut", "unfinished"]
    problem: str

    @property
    def is_worth_asking_again(self) -> bool:
        return self.kind in ("cut_off", "unfinished")


CUT_OFF = Stop("cut_off", "the reply was cut off")


def unfinished(reason: object) -> Stop:
    return Stop("unfinished", f"the model stopped with the reason {str(reason)[:40]!r}")


@dataclass(frozen=True)
class Reply:
    text: str
    # None if the model finished.
    stop: Stop | None
    # None if the server reports none.
    usage: Usage | None
    token_probability: float | None = None
