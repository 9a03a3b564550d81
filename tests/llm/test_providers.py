"""Requests and replies as each service really has them. The stand-in refuses what the services refuse."""

import json

import pytest
from model_server import ModelServer, Raw

from kobo import KoboError
from kobo.agents.messages import Draft, NumberDraft
from kobo.llm.embeddings import Unavailable, open_embedder
from kobo.llm.gateway import KeyRejected, ModelFailed
from kobo.settings import MemorySettings

REPLY = json.dumps({"answer": "A"})


def ask(office, step="step", tier="t2", text="Why zebras?", gateway=None, shape=Draft, choices=None):
    gateway = gateway or office.workspace.session().gateway("run")
    return gateway.ask(step, "Be brief.", {"question": text}, shape, tier, choices)


@pytest.fixture
def serve(office, monkeypatch):
    """Make a model behind OpenAI's API the only one."""

    def configure(model, *more):
        monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
        address, free = f'models.openai_url = "{office.server.url}"', "models.prices = { mine = [0, 0] }"
        office.configure(address, f'models.openai_model = "{model}"', free, *more)

    return configure


@pytest.mark.parametrize("model", ["gpt-4o", "gpt-4.1-mini", "gpt-5", "gpt-5.2", "o3"])
def test_openai_takes_the_first_request_and_enforces_its_schema(office, serve, model):
    serve(model)
    ask(office, "number", shape=NumberDraft)
    office.server.script = lambda _: {"answer": 'The 13" one'}
    assert ask(office, choices={"answer": ['The 13" one', "B"]}).value.answer == 'The 13" one'
    assert [each.body["response_format"]["json_schema"]["strict"] for each in office.server.requests] == [
        True
    ] * 2
    assert office.server.requests[0].body.get("reasoning_effort") == (None if "gpt-4" in model else "medium")


def test_ones_own_server_is_asked_for_token_probabilities_and_held_to_lengths(office, serve):
    serve("mine")
    assert ask(office).token_probability == pytest.approx(0.905, abs=0.001)
    (asked,) = office.server.requests
    assert asked.schema["$defs"]["Claim"]["properties"]["quote"]["anyOf"][0]["minLength"] > 0
    assert asked.body["max_tokens"] == 8000


@pytest.mark.parametrize("model", ["gpt-5", "o3"])
def test_token_probabilities_that_are_refused_are_asked_for_once(office, serve, model):
    serve(model, "models.openai_logprobs = true", "models.attempts = 1")
    gateway = office.workspace.session().gateway("run")
    assert [ask(office, step, gateway=gateway).token_probability for step in "ab"] == [None, None]
    assert ["logprobs" in each.body for each in office.server.requests] == [True, False, False]


def test_a_server_with_a_short_context_gets_a_lower_limit(office, serve):
    serve("mine")
    too_long = Raw(status=400, error={"message": "This model's maximum context length is 8192 tokens."})
    office.server.script = lambda asked: too_long if asked.body["max_tokens"] > 4000 else None
    assert ask(office).value.answer == "Some words."
    office.server.script = lambda _: too_long
    with pytest.raises(ModelFailed, match="do not fit the model's context"):
        ask(office, "other")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ([], [(16_000, "high"), (8000, "medium"), (4000, "low")]),
        (
            ["models.max_tokens = { t2 = 9000 }", 'models.effort = { t1 = "max" }'],
            [(16_000, "max"), (9000, "medium"), (4000, "low")],
        ),
        (
            ["models.max_tokens = 3500", 'models.effort = "high"', 'models.t3 = "claude-haiku-4-5"'],
            [(3500, "high"), (3500, "high"), (3500, None)],
        ),
    ],
)
def test_each_tier_has_its_own_room_to_think(office, settings, expected):
    office.configure(*settings)
    office.server.thinking_tokens = 3000
    for tier in ("t1", "t2", "t3"):
        ask(office, tier, tier)
    bodies = [each.body for each in office.server.requests]
    assert [(body["max_tokens"], body["output_config"].get("effort")) for body in bodies] == expected


@pytest.mark.parametrize(
    "setting", ["max_tokens = 0", "max_tokens = true", "max_tokens = { T2 = 9 }", "effort = 3"]
)
def test_a_bad_limit_or_effort_gets_one_sentence_with_an_example(office, setting):
    office.configure(f"models.{setting}")
    with pytest.raises(KoboError, match=r"models\.\w+: give [^;]*as in \{ t"):
        ask(office)


def test_thinking_that_leaves_no_reply_names_the_settings(office):
    office.server.thinking_tokens = 10**6
    with pytest.raises(ModelFailed, match=r"raise models\.max_tokens, or lower models\.effort"):
        ask(office)
    assert [each.body["max_tokens"] for each in office.server.requests] == [8000, 16_000]


def test_a_refusal_is_shown_with_its_details(office):
    details = {"type": "refusal", "category": "cyber", "explanation": "It could enable harm."}
    office.server.script = lambda _: Raw(stop="refusal", stop_details=details)
    with pytest.raises(ModelFailed, match=r"refused \(cyber: It could enable harm\.\)"):
        ask(office)
    (call,) = office.stored("model_call")
    assert call["status"] == "refusal" and "cyber" in call["error"]


@pytest.mark.parametrize(
    ("model", "status", "error"),
    [
        (None, 402, {"type": "billing_error"}),
        (None, 400, {"message": "Your credit balance is too low to access the Anthropic API."}),
        (None, 429, {"type": "rate_limit_error", "error_code": "enforced_spend_limit_reached"}),
        ("gpt-5", 402, {}),
        ("gpt-5", 429, {"type": "insufficient_quota", "code": "insufficient_quota"}),
    ],
)
def test_no_credit_is_said_and_not_tried_again(office, serve, model, status, error):
    if model:
        serve(model)
    office.server.script = lambda _: Raw(status=status, error=error)
    gateway = office.workspace.session().gateway("run")
    for step in "ab":
        with pytest.raises(ModelFailed, match="no credit") as failure:
            ask(office, step, gateway=gateway)
    # Adding credit changes no key, so a waiting council must not wait for a new one.
    assert not isinstance(failure.value, KeyRejected)
    assert len(office.server.requests) == 1 and gateway.cost_usd == 0


@pytest.mark.parametrize(
    ("model", "error", "named"),
    [
        (None, {"message": "messages.0.content.0.image: too large"}, "`messages.0.content.0.image`"),
        ("gpt-5", {"param": "messages[1].content"}, "`messages[1].content`"),
        ("mine", {"message": "This response_format type is unavailable"}, "`response_format`"),
        ("mine", {"param": "Why zebras?"}, "named no parameter"),
    ],
)
def test_a_bad_request_names_its_parameter_and_no_prompt_or_key(
    office, serve, monkeypatch, model, error, named
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    if model:
        serve(model)
    office.server.script = lambda _: Raw(status=400, error=error)
    with pytest.raises(ModelFailed) as failure:
        ask(office)
    assert named in str(failure.value) and len(office.server.requests) == 1
    assert "zebras" not in str(failure.value) and "sk-secret" not in str(failure.value)


@pytest.mark.parametrize(
    ("read_tokens", "is_cut"), [(2050, True), (4096, True), (4100, False), (5200, False), (0, False)]
)
def test_a_prompt_that_the_server_cut_is_noticed(office, serve, read_tokens, is_cut):
    serve("mine")
    office.server.script = lambda _: Raw(REPLY, usage={"prompt_tokens": read_tokens})
    text = "The cache runs on managed servers in three zones. " * 380
    if not is_cut:
        assert ask(office, text=text).value.answer == "A"
        return
    with pytest.raises(ModelFailed, match=f"cut the prompt to {read_tokens:,} tokens.*OLLAMA_CONTEXT_LENGTH"):
        ask(office, text=text)
    assert len(office.server.requests) == 1


def test_a_local_model_with_no_address_is_sent_nowhere(office, monkeypatch):
    # This is where the SDK sends a request that has no address.
    monkeypatch.setenv("OPENAI_BASE_URL", office.server.url)
    office.configure('models.t4_model = "mine"')
    with pytest.raises(ModelFailed, match=r"without models\.t4_url"):
        ask(office, tier="t4")
    assert not office.server.requests
    assert ask(office).model == "claude-sonnet-5-6"


@pytest.mark.parametrize("may_fall_back", [False, True])
def test_a_local_model_that_fails_gives_way_only_if_allowed(office, serve, may_fall_back):
    office.configure(
        f'models.t4_url = "{office.server.url}"',
        'models.t4_model = "mine"',
        "models.prices = { mine = [0, 0] }",
        *["models.t4_fallback = true"] * may_fall_back,
    )
    office.server.script = lambda asked: Raw(status=404) if asked.body["model"] == "mine" else None
    if may_fall_back:
        assert ask(office, tier="t4").model == "claude-haiku-5-5"
        return
    with pytest.raises(ModelFailed, match="404"):
        ask(office, tier="t4")
    assert [each.body["model"] for each in office.server.requests] == ["mine"]


def test_with_no_address_and_no_key_no_client_is_even_opened(office, serve, monkeypatch):
    monkeypatch.setattr("openai.OpenAI", lambda **_: pytest.fail("It would have sent text to OpenAI."))
    serve("mine", 'models.openai_url = ""')
    with pytest.raises(KoboError, match=r"neither models\.openai_url nor OPENAI_API_KEY"):
        ask(office)
    with pytest.raises(Unavailable, match=r"memory\.embedding_url"):
        open_embedder(MemorySettings(embeddings="openai"))


def test_text_for_this_machine_does_not_pass_through_a_proxy(office, serve, monkeypatch):
    proxy = ModelServer()
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy.url)
    serve("mine")
    ask(office)
    proxy.close()
    assert (len(proxy.requests), len(office.server.requests)) == (0, 1)
