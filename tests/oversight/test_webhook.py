import json
import logging

import pytest
from webhook import webhook

from kobo.base.errors import KoboError
from kobo.oversight.signals import raise_signal
from kobo.oversight.webhook import post_signals, unposted_signals
from kobo.oversight.webhook_receivers import webhook_advice

OWN = "http://127.0.0.1:{port}/hush"
OWN_THROUGH_APPRISE = "json://127.0.0.1:{port}/hush"
SLACK = "https://hooks.slack.com/services/T1/B2/hush"
DISCORD = "https://discord.com/api/webhooks/123/hush"
GOOGLE_CHAT = "https://chat.googleapis.com/v1/spaces/AAA/messages?key=hush&token=hush"
TEAMS = "https://prod-1.westus.logic.azure.com:443/workflows/abc/triggers/manual/paths/invoke?sig=hush"


@pytest.fixture(autouse=True)
def no_address_is_logged(caplog, capfd, monkeypatch):
    # Apprise waits a second between posts to most services.
    monkeypatch.setattr("apprise.URLBase.throttle", lambda *_, **__: None)
    caplog.set_level(1)
    yield
    logged = "".join(map(logging.Formatter().format, caplog.get_records("call")))
    assert "hush" not in logged + "".join(capfd.readouterr())


def post(office, *texts):
    """Raise a signal with each text, and post. Return how many arrived, or the error."""
    for text in texts:
        with office.ledger.write("signal") as writer:
            raise_signal(writer, "budget", str(len(office.stored("signal"))), text)
    try:
        return post_signals(office.workspace.session())
    except KoboError as error:
        assert "hush" not in str(error)
        return str(error)


@pytest.mark.parametrize("url", [OWN, SLACK, f"{DISCORD}/slack", TEAMS])
def test_an_address_that_could_take_the_released_body_still_gets_it(office, monkeypatch, url):
    with webhook(monkeypatch, url) as hook:
        assert post(office, "<!here> R&D é @ada") == 1
    assert hook.bodies == [
        '{"text": "&lt;!here&gt; R&amp;D \\u00e9 @ada", "id": "budget:0", "priority": "critical"}'
    ]
    assert ("apprise+" in webhook_advice()) == (url == TEAMS)


@pytest.mark.parametrize(
    ("url", "path"),
    [
        (DISCORD, "/discord.com/api/webhooks/123/hush"),
        ("https://ptb.discord.com/api/v10/webhooks/123/hush?thread_id=7", "/123/hush?thread_id=7"),
        (GOOGLE_CHAT, "/chat.googleapis.com/v1/spaces/AAA/messages?"),
        (f"apprise+{TEAMS}", "/workflows/abc/triggers/manual/paths/invoke?"),
        ("slack://T1/B2/hush", "/hooks.slack.com/services/T1/B2/hush"),
    ],
)
def test_each_service_shows_the_signal_and_calls_nobody(office, monkeypatch, url, path):
    text = "Late: @everyone <@42> <!here> <at>ada</at> <users/all> [pay](http://x) pm@2"
    with webhook(monkeypatch, url) as hook:
        assert post(office, text) == 1
    (shown,) = hook.shown
    assert path in hook.paths[0] and shown.startswith("Late") and not webhook_advice()
    assert not any(each in shown for each in ("@everyone", "<@42>", "<!here>", "<at>", "<users/all>"))
    assert "<http://x|" not in shown and "pm@2" in shown.replace("\u200b", "")
    # Slack and Google Chat do not read markdown's links.
    assert "[pay](" not in shown or "slack" in url or url == GOOGLE_CHAT


def test_a_digest_too_long_for_discord_arrives_whole_in_parts(office, monkeypatch):
    text = "\n".join(f"- task-{number} has been waiting for over three days." for number in range(100))
    with webhook(monkeypatch, DISCORD) as hook:
        assert post(office, text) == 1
    assert len(hook.shown) > 1 and " ".join(hook.shown).replace("\\", "").split() == text.split()


@pytest.mark.parametrize("url", [OWN, DISCORD])
@pytest.mark.parametrize("status", [400, 500])
def test_a_rejected_signal_blocks_none_and_is_reported_and_not_lost(office, monkeypatch, url, status):
    with webhook(monkeypatch, url) as hook:
        hook.status = lambda body: status if "odd" in body else None
        assert f"rejected a signal (HTTP {status})" in post(office, "odd", "second")
        assert hook.shown == ["second"] and unposted_signals(office.workspace.session()) == []
        assert "The webhook rejected the budget signal" in office.run("signals", "--format", "csv").stdout
        assert post(office, "third") == 1
        hook.status = None
        assert post(office, "fourth") == 2
    assert hook.shown == ["second", "third", "fourth", "odd"]
    assert "rejected" not in office.run("signals").stdout


def test_a_passing_fault_sets_nothing_aside(office, monkeypatch):
    with webhook(monkeypatch) as hook:
        hook.status = lambda _: 503 if len(hook.bodies) == 1 else None
        assert post(office, "first", "second") == 2
    assert hook.shown == ["second", "first"] and len(office.stored("signal")) == 2


@pytest.mark.parametrize("url", [OWN, OWN_THROUGH_APPRISE])
@pytest.mark.parametrize(("status", "tries"), [(503, 2), (404, 2), (429, 1)])
def test_signals_wait_in_order_while_the_receiver_takes_none(office, monkeypatch, url, status, tries):
    with webhook(monkeypatch, url) as hook:
        hook.status = status
        assert f"failed (HTTP {status}), and is tried again" in post(office, "first", "second")
        assert len(hook.bodies) == tries
        hook.status = None
        assert (post(office), post(office)) == (2, 0)
    assert hook.shown == ["first", "second"]


@pytest.mark.parametrize("url", [OWN, OWN_THROUGH_APPRISE])
def test_a_receiver_that_has_stopped_is_said_to_have(office, monkeypatch, url):
    with webhook(monkeypatch, url):
        pass
    assert "failed (no connection" in post(office, "first")
    assert len(unposted_signals(office.workspace.session())) == 1


def test_apprise_is_told_the_priority(office, monkeypatch):
    with webhook(monkeypatch, OWN_THROUGH_APPRISE) as hook:
        post(office, "Spent")
    assert json.loads(hook.bodies[0])["type"] == "failure"


@pytest.mark.parametrize("url", ["hush", "nothing://hush", "discord://hush", "apprise+" + OWN])
def test_an_address_that_cannot_be_used_is_refused_and_the_signal_kept(office, monkeypatch, url):
    with webhook(monkeypatch, url):
        assert post(office, "first").startswith("KOBO_WEBHOOK_URL is not")
    with webhook(monkeypatch):
        assert post(office) == 1
