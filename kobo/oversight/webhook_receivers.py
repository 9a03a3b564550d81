"""Sending one signal in the form that KOBO_WEBHOOK_URL takes. That address is a secret, and is never shown.

An http address gets KOBO's own JSON, which Apprise cannot send. Other services are reached through Apprise.
"""

import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from kobo.base.errors import KoboError
from kobo.records.typed_records import Fields

_THROUGH_APPRISE = "apprise+"
# Discord and Google Chat refuse KOBO's own JSON. Discord's addresses that end in /slack take it.
_DISCORD = re.compile(r"https://(?:\w+\.)?discord(?:app)?\.com/api/(?:v\d+/)?webhooks/(\d+/[\w-]+)/?(\?.*)?")
_GOOGLE_CHAT = "https://chat.googleapis.com/"
# A flow at Microsoft may be a Teams workflow, which wants a card, or the user's own, which reads KOBO's JSON.
_MICROSOFT_FLOW = re.compile(r"https://[^/]*\.(logic\.azure|powerplatform)\.[^/]*/", re.I)
# These render markdown in what Apprise sends them as plain text.
_ALWAYS_MARKDOWN = ("Discord", "Fluxer", "Guilded", "Mattermost", "Zulip")
# No escape stops a mention everywhere, but a zero-width space does.
_INERT_AT = "@\u200b"
_LEVELS = {"critical": "failure", "high": "warning", "medium": "info"}


class BadWebhook(KoboError):
    """The variable is set to something that cannot be posted to."""


class PostFailed(KoboError):
    """A signal did not arrive. The message is the cause, such as "HTTP 503"."""

    def __init__(self, cause: str = "", status: int | None = None, is_unreachable: bool = False) -> None:
        super().__init__(f"HTTP {status}" if status else cause)
        # Whether the receiver objects to this message, and whether it would take no other just now.
        self.is_rejection = status in (400, 413, 422)
        self.is_outage = is_unreachable or status == HTTPStatus.TOO_MANY_REQUESTS


class JsonReceiver:
    """Slack, a service that takes Slack's messages, or the user's own program."""

    def __init__(self, url: str) -> None:
        self._url = url

    def send(self, signal: Fields) -> None:
        # Slack reads these three characters as markup.
        text = signal["text"].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        body = json.dumps({"text": text, "id": signal["signal"], "priority": signal["priority"]}).encode()
        try:
            urlopen(Request(self._url, body, {"Content-Type": "application/json"}), timeout=10).close()
        except HTTPError as error:
            raise PostFailed(status=error.code) from None
        except URLError as error:
            raise PostFailed(f"no connection: {type(error.reason).__name__}", is_unreachable=True) from None
        except (OSError, HTTPException, ValueError) as error:
            raise PostFailed(type(error).__name__) from None


class AppriseReceiver:
    """Any service that Apprise knows."""

    def __init__(self, url: str) -> None:
        from apprise import Apprise, AppriseAsset, OverflowMode

        asset = AppriseAsset(
            app_id="KOBO", image_url_mask="", image_url_logo="", async_mode=False, interpret_emojis=False
        )
        self._apprise = Apprise(asset=asset)
        with _unlogged():
            if not (service := Apprise.instantiate(url, asset=asset)):
                raise BadWebhook(
                    "KOBO_WEBHOOK_URL is not an address that Apprise can read. See Apprise's page for the "
                    "service, which also says whether it needs another package."
                )
            self._apprise.add(service)
        # A digest can be longer than a service allows, and Apprise would send it whole.
        if "overflow=" not in url:
            service.overflow_mode = OverflowMode.SPLIT
        self._is_always_markdown = str(service.service_name) in _ALWAYS_MARKDOWN

    def send(self, signal: Fields) -> None:
        from apprise.conversion import text_to_markdown

        if self._is_always_markdown:
            # Here even an @ inside a word is one: Apprise would make "pm@2" a call to Discord's user 2.
            text, form = text_to_markdown(signal["text"]).replace("@", _INERT_AT), "markdown"
        else:
            text, form = re.sub(r"(?<!\w)@(?=\S)", _INERT_AT, signal["text"]), "text"
        level = _LEVELS[signal["priority"]]
        with _unlogged(), self._apprise.notify(text, notify_type=level, body_format=form) as result:
            if result:
                return
            # Apprise gives the status only in its log, whose other words may quote the address.
            log = " ".join(entry.message for entry in result.logs())
        if status := re.search(r"\berror=(\d{3})\b", log):
            raise PostFailed(status=int(status[1]))
        is_unreachable = "connection error" in log.lower()
        raise PostFailed("no connection" if is_unreachable else "no reason given", None, is_unreachable)


Receiver = JsonReceiver | AppriseReceiver


def webhook_url() -> str:
    """The address, or an empty string if there is none."""
    url = os.environ.get("KOBO_WEBHOOK_URL", "").strip()
    if url and not re.match(r"[\w+]+://", url):
        raise BadWebhook("KOBO_WEBHOOK_URL is not an http or https address, nor one of Apprise's.")
    return url


def receiver_at(url: str) -> Receiver:
    address = url.removeprefix(_THROUGH_APPRISE)
    if discord := _DISCORD.fullmatch(address):
        # Apprise knows only the plainest of Discord's addresses, and has its own word for a thread.
        query = (discord[2] or "").replace("thread_id=", "thread=")
        return AppriseReceiver(f"discord://{discord[1]}/{query}")
    if url.lower().startswith(("http://", "https://")) and not url.startswith(_GOOGLE_CHAT):
        return JsonReceiver(url)
    return AppriseReceiver(address)


def webhook_advice() -> str:
    """A warning if the address may accept posts and then show none, or else an empty string."""
    if not _MICROSOFT_FLOW.match(webhook_url()):
        return ""
    return (
        f"If KOBO_WEBHOOK_URL is a Teams workflow, write {_THROUGH_APPRISE} before https://. "
        "Without that, Teams accepts each post and shows nothing."
    )


@contextmanager
def _unlogged() -> Iterator[None]:
    """Keep the records of Apprise and of its HTTP client, which quote the address, from the process's log."""
    loggers = {each: each.propagate for each in map(logging.getLogger, ("apprise", "urllib3"))}
    for logger in loggers:
        logger.propagate = False
    try:
        yield
    finally:
        for logger, propagates in loggers.items():
            logger.propagate = propagates
