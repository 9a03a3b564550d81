"""What a model call costs: by the user's own prices, or else by the list that ships with genai-prices."""

from contextlib import suppress
from functools import cache

from kobo.base.errors import KoboError
from kobo.llm.providers.messages import Usage
from kobo.llm.providers.route import Route
from kobo.settings import ModelSettings

# What Anthropic charges for cached input, over the plain price. Other providers' discounts vary, so under a
# user's own prices their cached input is counted in full.
_CLAUDE_CACHE_WRITE_FACTOR, _CLAUDE_CACHE_READ_FACTOR = 1.25, 0.1


def cost_usd(route: Route, settings: ModelSettings, usage: Usage) -> float:
    """Return what these tokens cost on a route. A model with no price raises an error that asks for one."""
    if route.provider == "adapter":
        return 0.0
    if route.model in settings.prices:
        price_in, price_out = settings.prices[route.model]
        write, read = (
            (_CLAUDE_CACHE_WRITE_FACTOR, _CLAUDE_CACHE_READ_FACTOR)
            if route.provider == "anthropic"
            else (1, 1)
        )
        tokens_in = usage.input_tokens + write * usage.cache_write_tokens + read * usage.cache_read_tokens
        return (tokens_in * price_in + usage.output_tokens * price_out) / 1e6
    seller = None if route.is_self_hosted else _seller(route.model, route.address)
    if seller is None:
        raise KoboError(_no_price(route))
    return _listed_cost(route.model, usage, provider_id=seller)


def most_cost_usd(route: Route, settings: ModelSettings, input_tokens: int, output_tokens: int) -> float:
    """The most that so many tokens can cost, whether or not the provider caches the input."""
    return max(
        cost_usd(route, settings, Usage(input_tokens, output_tokens)),
        cost_usd(route, settings, Usage(0, output_tokens, cache_write_tokens=input_tokens)),
    )


def require_price(route: Route, settings: ModelSettings) -> None:
    cost_usd(route, settings, Usage())


@cache
def _seller(model: str, address: str) -> str | None:
    """Whose list price applies: the provider at this address, or else, as behind a proxy, the maker."""
    import genai_prices

    usage = genai_prices.Usage(input_tokens=1, output_tokens=1)
    at_address = [{"provider_api_url": address}] if address else []
    for where in (*at_address, {"provider_id": "anthropic"}, {"provider_id": "openai"}):
        with suppress(LookupError):
            price = genai_prices.calc_price(usage, model, **where)  # type: ignore[call-overload]
            # The list has entries without prices, which would turn the budgets off.
            if price.output_price > 0:
                return str(price.provider.id)
    return None


def _listed_cost(model: str, usage: Usage, provider_id: str) -> float:
    import genai_prices

    counted = genai_prices.Usage(
        input_tokens=usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    return float(genai_prices.calc_price(counted, model, provider_id=provider_id).total_price)


def _no_price(route: Route) -> str:
    start = f"The model {route.model!r} has no price. In kobo.toml, under [models],"
    if route.is_self_hosted:
        return f'{start} say that your own server is free: prices = {{ "{route.model}" = [0, 0] }}'
    return (
        f"{start} give its provider's dollars for a million tokens in and out, which the budgets rest on: "
        f'prices = {{ "{route.model}" = [IN, OUT] }}'
    )
