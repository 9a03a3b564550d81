"""A model and its provider, and what can be told about them from the name and the address."""

import os
import re
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlsplit

KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY", "local": "KOBO_T4_API_KEY"}
_ADDRESS_VARIABLES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "local": "LOCAL_BASE_URL",
}
# gpt-oss and the older gpt-j and gpt-neo are open weights, which people serve themselves.
_OPENAI_MODEL = re.compile(r"(ft:|openai/)?(gpt-\d|chatgpt-|o\d)")
_PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".lan", ".home.arpa")


@dataclass(frozen=True)
class Route:
    """A model and the provider that serves it."""

    provider: Literal["anthropic", "openai", "local", "adapter"]
    model: str
    # The server's address as the settings give it. For an adapter it is the adapter's folder.
    url: str = ""

    @property
    def address(self) -> str:
        """The server's address, which is empty for the SDK's default."""
        return self.url or os.environ.get(_ADDRESS_VARIABLES[self.provider], "")

    @property
    def key(self) -> str:
        return os.environ.get(KEY_VARIABLES[self.provider], "").strip()

    @property
    def is_openai_model(self) -> bool:
        return bool(_OPENAI_MODEL.match(self.model))

    @property
    def is_self_hosted(self) -> bool:
        """Whether the user runs the model. A proxy on their own network to a paid model does not count."""
        if self.provider in ("adapter", "anthropic"):
            return self.provider == "adapter"
        return _is_private(host_of(self.address)) and not (self.is_openai_model or "claude" in self.model)

    @property
    def missing_address(self) -> str:
        """Why no request may be sent, or "". The SDK would send one with no address to OpenAI."""
        if self.provider == "local" and not self.address:
            return "models.t4_model is set without models.t4_url, so nothing was sent to it"
        if self.provider == "openai" and not (self.address or self.key):
            return "nothing was sent to it, as neither models.openai_url nor OPENAI_API_KEY is set"
        return ""


def host_of(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""


def is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host == "localhost"


def _is_private(host: str) -> bool:
    try:
        return not ip_address(host).is_global
    except ValueError:
        return bool(host) and ("." not in host or host.endswith(_PRIVATE_DOMAINS))
