"""Posting urgent signals, digests and reports to KOBO_WEBHOOK_URL. No message here shows that address."""

import json
import os
from datetime import timedelta
from http.client import HTTPException
from urllib.request import Request, urlopen

from kobo.base.clock import stamp
from kobo.base.errors import KoboError
from kobo.ledger.leases import lease
from kobo.oversight.signals import read_signals
from kobo.records.ledger_schema import SIGNAL
from kobo.records.typed_records import Fields
from kobo.session import Session

# An older signal is not news.
_RECENT = timedelta(days=30)


class BadWebhook(KoboError):
    """The variable is set to something that cannot be posted to."""


def unposted_signals(session: Session) -> list[Fields]:
    """What is still to be posted, oldest first. Without a webhook, nothing is."""
    if not _webhook_url():
        return []
    with session.ledger.read() as reader:
        signals = read_signals(reader)
    return [
        each
        for each in reversed(signals)
        if not each.get("is_sent")
        and each["raised_at"] > stamp(session.now() - _RECENT)
        and (each["priority"] != "medium" or each["kind"] in ("digest", "weekly_report"))
    ]


def post_signals(session: Session) -> int:
    """Post each signal once, and return how many there were. A failure leaves the rest for the next call."""
    with lease(session.ledger, "webhook"):
        for each in (unposted := unposted_signals(session)):
            # Chat services read these three characters as markup.
            text = each["text"].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
            body = json.dumps({"text": text, "id": each["signal"], "priority": each["priority"]}).encode()
            try:
                urlopen(
                    Request(_webhook_url(), body, {"Content-Type": "application/json"}), timeout=10
                ).close()
            except (OSError, HTTPException, ValueError) as error:
                raise KoboError(f"The webhook failed ({type(error).__name__}), and is tried again.") from None
            with session.ledger.write("signal") as writer:
                writer.append(SIGNAL, [{"signal": each["signal"], "is_sent": True}])
    return len(unposted)


def _webhook_url() -> str:
    url = os.environ.get("KOBO_WEBHOOK_URL", "")
    if url and not url.startswith(("https://", "http://")):
        raise BadWebhook("KOBO_WEBHOOK_URL is not an http or https address.")
    return url
