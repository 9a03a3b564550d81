"""Which sources a refresh fetches market data and prices from, if any."""

import os
from collections.abc import Callable
from importlib.util import find_spec

from kobo.base.folder import DEMO, Folder
from kobo.importers.feeds.price_fetching import PriceSource, from_yahoo
from kobo.settings import MarketSettings


def fred_api_key() -> str:
    return os.environ.get("FRED_API_KEY", "").strip()


def why_fred_is_skipped(folder: Folder) -> str | None:
    """The reason not to fetch from FRED, or None if there is none."""
    if not fred_api_key():
        return "FRED_API_KEY is not set"
    return "the demo's market is simulated" if folder.name == DEMO else None


def price_source(
    folder: Folder, settings: MarketSettings, load_function: Callable[[str], PriceSource]
) -> PriceSource | None:
    """The function that `market.price_source` names, or None if no prices are to be fetched."""
    if folder.name == DEMO or settings.price_source == "none":
        return None
    if settings.price_source == "yfinance":
        return from_yahoo if find_spec("yfinance") else None
    return load_function(settings.price_source)


def may_fetch(folder: Folder, settings: MarketSettings) -> bool:
    """Whether a refresh asks some source for new values."""
    has_prices = price_source(folder, settings, lambda _: from_yahoo) is not None
    return has_prices or not why_fred_is_skipped(folder)
