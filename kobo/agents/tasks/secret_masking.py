"""Hiding the secrets that a tool server was given, wherever it repeats them."""

import json
import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote, quote_plus, unquote

_SECRET_NAME = re.compile(
    r"KEY|TOKEN(?!S)|SECRET|PASS|PWD|CRED|AUTH(?!OR(?!I))|COOKIE|(?<![A-Z])(PW|PIN|PAT|OTP)(?![A-Z])", re.I
)
_SWITCHES = {"", "0", "1", "true", "false", "yes", "no", "on", "off", "none"}
# A value this long is hidden whatever its variable is called, since it is seldom there by chance.
_LONG = 8
# A secret this short is hidden only where it stands alone, and not inside other words and numbers.
_TINY = 3
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/\s]+)@")


def mask_secrets(text: str, variables: Mapping[str, str]) -> str:
    """Replace each secret among these environment variables with "[secret]", and leave mere settings."""
    spellings = {each for secret in _secrets(variables) for each in _spellings(secret)}
    # The longest comes first, because one secret may begin with another.
    patterns = [
        re.escape(each) if len(each) > _TINY else rf"(?<!\w){re.escape(each)}(?!\w)"
        for each in sorted(spellings, key=len, reverse=True)
    ]
    return re.sub("|".join(patterns), "[secret]", text) if patterns else text


def _secrets(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        value = value.strip()
        if len(value) >= _LONG or (_SECRET_NAME.search(name) and value.lower() not in _SWITCHES):
            yield value
        for password in _PASSWORD_IN_URL.findall(value):
            yield from (password, unquote(password))


def _spellings(secret: str) -> set[str]:
    """A secret as it is, and as it is escaped in JSON, in Python and in a URL."""
    quoted = (json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret))
    raw = secret.encode(errors="surrogateescape")
    return {secret, *(each[1:-1] for each in quoted), quote(raw), quote(raw, safe=""), quote_plus(raw)}
