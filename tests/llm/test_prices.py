import pytest

from kobo import KoboError
from kobo.llm.prices import cost_usd, most_cost_usd
from kobo.llm.providers.messages import Usage
from kobo.llm.providers.route import Route
from kobo.settings import ModelSettings

DEFAULTS = ModelSettings()


def prices_of(route, settings=DEFAULTS):
    return [1000 * cost_usd(route, settings, usage) for usage in (Usage(1000), Usage(0, 1000))]


@pytest.mark.parametrize(
    ("route", "prices"),
    [
        (Route("anthropic", DEFAULTS.t1), [4, 20]),
        (Route("anthropic", DEFAULTS.t2), [2, 10]),
        (Route("anthropic", DEFAULTS.t3), [0.1, 0.5]),
        (Route("anthropic", "claude-opus-4-6"), [5, 25]),
        (Route("anthropic", "claude-sonnet-4-6"), [3, 15]),
        (Route("anthropic", "claude-haiku-4-5"), [1, 5]),
        (Route("openai", "gpt-4o"), [2.5, 10]),
        (Route("openai", "gpt-5"), [1.25, 10]),
        (Route("openai", "gpt-4o-mini", "http://localhost:4000"), [0.15, 0.6]),
        (Route("openai", "llama-3.3-70b-versatile", "https://api.groq.com/openai/v1"), [0.59, 0.79]),
    ],
)
def test_list_prices_are_known_offline(route, prices):
    assert prices_of(route) == pytest.approx(prices)


def test_the_users_own_price_wins():
    assert prices_of(Route("openai", "gpt-5"), ModelSettings(prices={"gpt-5": (1, 2)})) == pytest.approx(
        [1, 2]
    )


@pytest.mark.parametrize("settings", [DEFAULTS, ModelSettings(prices={"claude-sonnet-4-6": (3, 15)})])
def test_cached_input_is_priced_and_the_reservation_covers_it(settings):
    route = Route("anthropic", "claude-sonnet-4-6")
    assert cost_usd(route, settings, Usage(1000, 0, 2000, 4000)) == pytest.approx(0.003 + 0.0006 + 0.015)
    assert most_cost_usd(route, settings, 1000, 1000) == pytest.approx(0.00375 + 0.015)


@pytest.mark.parametrize(
    ("route", "is_free"),
    [
        (Route("openai", "llama3", "http://localhost:11434/v1"), True),
        (Route("openai", "gpt-oss-20b", "http://192.168.1.5:8000/v1"), True),
        (Route("local", "qwen", "http://ollama:11434/v1"), True),
        (Route("openai", "gpt-99", "http://localhost:4000"), False),
        (Route("openai", "gpt-99"), False),
        (Route("openai", "llama3", "https://models.example.com/v1"), False),
        (Route("anthropic", "claude-new", "http://localhost:4000"), False),
    ],
)
def test_only_ones_own_server_is_suggested_to_be_free(route, is_free):
    with pytest.raises(KoboError, match="has no price") as error:
        prices_of(route)
    assert ("[0, 0]" in str(error.value)) == is_free
