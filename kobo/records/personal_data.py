"""Finding personal data, such as email addresses, by pattern. It cannot find a bare name."""

import re
from collections.abc import Callable, Iterator


def _passes_luhn(text: str) -> bool:
    digits = [int(each) for each in reversed(re.sub(r"\D", "", text))]
    return (sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])) % 10 == 0


def _is_iban(text: str) -> bool:
    compact = text.replace(" ", "")
    return int("".join(str(int(each, 36)) for each in compact[4:] + compact[:4])) % 97 == 1


def _is_phone(text: str) -> bool:
    return 9 <= len(re.sub(r"\D", "", text)) <= 15


_SHAPES: dict[str, tuple[str, Callable[[str], bool]]] = {
    "email address": (
        r"(?<![\w.+/-])(?!git@)[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,5}\.[A-Za-z]{2,24}\b",
        bool,
    ),
    "card number": (r"(?<![\d.-])[3-6]\d{3}(?:[ -]?\d){9,15}(?![\d-]|\.\d)", _passes_luhn),
    "bank account": (r"\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b", _is_iban),
    "national id": (
        r"(?<![\d-])\d{3}-\d{2}-\d{4}(?![\d-])|\b[A-CEGHJ-PR-TW-Z]{2}(?: ?\d{2}){3} ?[A-D]\b",
        bool,
    ),
    "phone number": (
        r"(?<![\w.+-])(?:\+\d{1,3}(?:[ .-]?\(?\d{1,4}\)?){2,5}|(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}"
        r"|0\d{2,4} \d{3,4} ?\d{3,4})(?![\w-]|\.\d)",
        _is_phone,
    ),
}
_PATTERNS = {kind: (re.compile(shape), is_real) for kind, (shape, is_real) in _SHAPES.items()}
_ANY_SIGN = re.compile(r"@|\d\d")


def personal_data(text: str) -> list[str]:
    """The kinds of personal data that the text holds."""
    return sorted({kind for kind, _ in _found(text)})


def redacted(text: str) -> str:
    for kind, value in list(_found(text)):
        text = text.replace(value, f"[{kind}]")
    return text


def _found(text: str) -> Iterator[tuple[str, str]]:
    if _ANY_SIGN.search(text):
        for kind, (pattern, is_real) in _PATTERNS.items():
            yield from ((kind, match[0]) for match in pattern.finditer(text) if is_real(match[0]))
