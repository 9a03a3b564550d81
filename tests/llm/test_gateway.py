import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from model_server import Raw

from kobo import KoboError
from kobo.agents.messages import Draft
from kobo.llm.budget import OverBudget, month_spending_usd
from kobo.llm.gateway import ModelFailed
from kobo.llm.providers import send
from kobo.llm.providers.failures import CallFailed
from kobo.llm.providers.messages import Request
from kobo.llm.providers.route import Route
from kobo.llm.replies import schema_of
from kobo.llm.routing import tier_for
from kobo.tracking.experiments import MODEL_CALLS, experiment_id
from kobo.tracking.store import open_client
from kobo.tracking.traces import mirror_traces


def ask(office, run="run", step="step"):
    return office.workspace.session().gateway(run).ask(step, "Be brief.", {"question": "Why zebras?"}, Draft)


def with_fallback(office, *more):
    office.configure(
        f'models.openai_url = "{office.server.url}"', 'models.openai_model = "gpt-4o-mini"', *more
    )


def test_a_call_is_recorded_priced_replayed_and_traced_without_its_text(office):
    assert ask(office) == ask(office)
    (asked,), (call,) = office.server.requests, office.stored("model_call")
    assert asked.body["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert "zebras" in call["prompt"] and "Some words" in call["reply"]
    assert call["cost_usd"] == month_spending_usd(office.ledger) == pytest.approx(0.004)
    assert [mirror_traces(office.folder, office.ledger) for _ in range(2)] == [1, 0]
    (trace,) = open_client(office.folder).search_traces(locations=[experiment_id(office.folder, MODEL_CALLS)])
    assert "claude-sonnet" in trace.to_json() and "zebras" not in trace.to_json()


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
@pytest.mark.parametrize(
    ("trouble", "recovers", "message"),
    [
        (Raw(status=529), True, "overloaded"),
        (Raw('{"answer": "a', stop="max_tokens"), True, "cut off"),
        (Raw("Sure!"), True, "rejected"),
        ("slow", True, "timed out"),
        (Raw('{"answer": "a"}', stop="schema_enforcement_failed"), True, "schema_enforcement_failed"),
        (Raw('{"answer": "a"}', stop="a_new_reason"), True, "a_new_reason"),
        (Raw(stop="refusal"), False, "refused"),
        (Raw(status=401), False, "API_KEY"),
    ],
)
def test_trouble_once_is_outlived_and_trouble_for_ever_is_named(
    office, monkeypatch, provider, trouble, recovers, message
):
    if provider == "openai":
        monkeypatch.delenv("ANTHROPIC_API_KEY")
    timeout = [f"models.timeout_seconds = {1 if trouble == 'slow' else 60}", "models.attempts = 2"]
    (with_fallback if provider == "openai" else type(office).configure)(office, *timeout)
    troubled = (lambda _: time.sleep(1.5)) if trouble == "slow" else (lambda _: trouble)
    if recovers:
        office.server.script = lambda asked: troubled(asked) if len(office.server.requests) == 1 else None
        assert ask(office).value.answer == "Some words."
    office.server.script = troubled
    with pytest.raises(ModelFailed, match=message) as failure:
        ask(office, "other")
    assert "sk-secret" not in f"{failure.value} {office.stored('model_call')}"


def test_retry_after_is_honoured(office, monkeypatch):
    waits = []
    monkeypatch.setattr(
        "kobo.llm.gateway.time", type("Clock", (), {"sleep": waits.append, "monotonic": time.monotonic})
    )
    office.server.script = lambda _: None if waits else Raw(status=429, headers={"Retry-After": "7"})
    ask(office)
    assert waits == [7]


def test_a_failing_provider_gives_way_and_is_then_tried_last(office):
    with_fallback(office, "models.openai_logprobs = true")
    office.server.script = lambda asked: Raw(status=500) if asked.path.endswith("/messages") else None
    answered = ask(office)
    assert (answered.model, round(answered.token_probability, 2)) == ("gpt-4o-mini", 0.9)
    ask(office, "next")
    assert [each.path for each in office.server.requests] == ["/v1/messages"] * 3 + ["/chat/completions"] * 2


def test_a_fallback_that_answers_is_announced_once(office, caplog):
    with_fallback(office)
    office.server.script = lambda asked: Raw(status=402) if asked.path.endswith("/messages") else None
    gateway = office.workspace.session().gateway("run")
    for step in "ab":
        gateway.ask(step, "Be brief.", {}, Draft)
    (warning,) = [each for each in caplog.messages if "gpt-4o-mini answered in place of claude" in each]
    assert "no credit" in warning


def test_a_slow_provider_is_tried_last(office):
    with_fallback(office, "models.slow_seconds = { t2 = 0.0001 }")
    assert [ask(office, str(run)).model for run in range(4)][2:] == ["claude-sonnet-5-6", "gpt-4o-mini"]


def test_parallel_runs_cannot_pass_the_months_budget(office):
    office.configure("models.month_budget_usd = 0.1")

    def spend(run):
        with suppress(OverBudget):
            for step in range(30):
                ask(office, f"run {run}", str(step))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(spend, range(8)))
    assert 0.04 < 0.004 * len(office.server.requests) <= 0.1


def test_a_small_budget_lowers_the_limit_on_tokens_before_it_refuses(office):
    office.configure("models.run_budget_usd = 0.04")
    ask(office)
    assert office.server.requests[0].body["max_tokens"] == 2000


def test_a_stored_reply_that_is_no_longer_accepted_is_asked_for_again(office):
    ask(office)
    gateway = office.workspace.session().gateway("run")
    gateway.calls[0]["reply"] = '<think>{"answer": "red"}</think> Blue.'
    assert gateway.ask("step", "Be brief.", {"question": "Why zebras?"}, Draft).value.answer == "Some words."


def test_a_model_with_no_price_is_not_called(office):
    office.configure('models.t1 = "claude-new"')
    with pytest.raises(KoboError, match="'claude-new' has no price"):
        ask(office)
    assert not office.server.requests


def test_the_router():
    cases = [
        ("code", "irreversible", 0.1),
        ("general", "low", 0.9, False),
        ("scoring", "low", 0.2),
        ("scoring", "low", 0.7),
    ]
    assert [tier_for(*case) for case in cases] == ["t1", "t2", "t3", "t2"]


@pytest.mark.parametrize(("status", "tries"), [(401, 1), (403, 1), (400, 2)])
def test_a_provider_that_rejects_its_key_is_not_asked_again_whatever_the_message(
    office, monkeypatch, status, tries
):
    monkeypatch.setattr(CallFailed, "__str__", lambda _: "worded in another way")
    with_fallback(office)
    office.server.script = lambda asked: Raw(status=status) if asked.path.endswith("/messages") else None
    gateway = office.workspace.session().gateway("run")
    assert [gateway.ask(step, "Be brief.", {}, Draft).model for step in "ab"] == ["gpt-4o-mini"] * 2
    assert [each.path for each in office.server.requests].count("/v1/messages") == tries


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
@pytest.mark.parametrize("is_connected", [False, True])
def test_a_lost_connection_may_be_billed_only_if_it_was_made(provider, is_connected, office):
    with socket.socket() as server, ThreadPoolExecutor(1) as pool:
        server.bind(("127.0.0.1", 0))
        if is_connected:
            server.listen()
            server.settimeout(60)
            pool.submit(lambda: server.accept()[0].close())
        route = Route(provider, "model", f"http://127.0.0.1:{server.getsockname()[1]}")
        with pytest.raises(CallFailed, match="could not be reached") as failure:
            send(route, Request("Be brief.", "{}", schema_of(Draft, {}), 10), 30)
    assert failure.value.may_be_billed == is_connected
