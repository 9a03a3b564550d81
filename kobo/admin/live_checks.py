"""The checks of `kobo doctor --live`: one tiny request to each model, tool server and source of data."""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from uuid import uuid4

from kobo.admin.doctor import NOTE, OK, PROBLEM, Finding
from kobo.agents.council.members import load_function
from kobo.agents.tasks.mcp_client import list_tools
from kobo.base.errors import KoboError
from kobo.base.folder import DEMO
from kobo.base.plurals_and_lists import listed
from kobo.importers.feeds import fred, sources
from kobo.importers.feeds.price_fetching import PriceSource
from kobo.llm.embeddings import Unavailable, open_embedder
from kobo.llm.gateway import Gateway
from kobo.llm.local_model import open_local_model
from kobo.llm.providers.route import Route
from kobo.llm.routing import all_routes
from kobo.records.ledger_schema import PRICE
from kobo.session import Session
from kobo.settings import ToolServer

# Long enough to hold a trading day, whatever the holidays.
_RECENT = timedelta(days=14)
_USUAL_SYMBOL = "SPY"


def try_services(session: Session) -> list[Finding]:
    """Try everything that is configured. Nothing is stored but the model calls, with their cost."""
    if session.name == DEMO:
        return [Finding("live", NOTE, "The demo calls no service. Choose another workspace with -w.")]
    try:
        found = [*_models(session), *_other_services(session)]
    except KoboError as error:
        return [Finding("live", PROBLEM, str(error))]
    return found or [
        Finding("live", NOTE, "No model, tool server or source of data is set, so none was tried.")
    ]


def _tried(name: str, request: Callable[[], str]) -> Finding:
    try:
        return Finding(f"live: {name}", OK, request())
    except (KoboError, Unavailable) as error:
        return Finding(f"live: {name}", PROBLEM, str(error))


def _models(session: Session) -> Iterator[Finding]:
    settings = session.settings.models
    if not (settings.enabled and (routes := all_routes(settings))):
        return
    once = session.with_settings(session.settings.changed({"models.attempts": 1}))
    gateway = once.gateway(f"doctor:{uuid4().hex}")
    for route in routes:
        yield _tried(route.model, partial(_ask_model, gateway, route))
    yield Finding(
        "live: cost", OK, f"The models cost ${gateway.cost_usd:.4f} in all. `kobo spending` lists it."
    )


def _ask_model(gateway: Gateway, route: Route) -> str:
    if route.provider == "adapter":
        open_local_model(route.model, route.url)
        return "Its adapter loads."
    spent, started = gateway.cost_usd, time.monotonic()
    gateway.try_out(route)
    return f"It answered in {time.monotonic() - started:.1f} s, for ${gateway.cost_usd - spent:.4f}."


def _other_services(session: Session) -> Iterator[Finding]:
    settings = session.settings
    if settings.memory.embeddings == "openai":
        yield _tried(settings.memory.embedding_model, partial(_embed, session))
    for name, server in settings.tools.servers.items():
        yield _tried(f"tool server {name}", partial(_list_tools, server))
    if sources.fred_api_key():
        yield _tried("FRED", partial(_ask_fred, session))
    source = sources.price_source(session.folder, settings.market, lambda name: _loaded_late(name, session))
    if source:
        yield _tried("prices", partial(_ask_prices, session, source))


def _embed(session: Session) -> str:
    (vector,) = open_embedder(session.settings.memory)(["ready"])
    return f"It embedded one word in {len(vector):,} numbers. KOBO does not count what embeddings cost."


def _list_tools(server: ToolServer) -> str:
    offered = {tool.name for tool in list_tools(server)}
    if missing := sorted({*server.reads, *server.writes} - offered):
        raise KoboError(f"It starts, but does not offer {listed(missing)}, which kobo.toml names.")
    return f"It starts. Tools offered: {len(offered):,}. None was called."


def _ask_fred(session: Session) -> str:
    start = session.now().date() - _RECENT
    return f"Its latest VIX is of {fred.latest_day(session.settings.market, sources.fred_api_key(), start)}."


def _loaded_late(name: str, session: Session) -> PriceSource:
    """So that a function which cannot be loaded fails its own check, and no other."""
    return lambda symbol, start: load_function(name, session)(symbol, start)


def _ask_prices(session: Session, source: PriceSource) -> str:
    symbol = _USUAL_SYMBOL
    if session.folder.exists():
        with session.ledger.read() as reader:
            symbol = next(iter(reader.latest_subjects(PRICE, 1)), symbol)
    try:
        days = len(source(symbol, session.now().date() - _RECENT))
    except KoboError:
        raise
    # A user's function, or Yahoo's client, may raise anything, and its message may hold a key.
    except Exception as error:
        raise KoboError(f"Asked for {symbol}, the source raised {type(error).__name__}.") from None
    if not days:
        raise KoboError(f"The source gave no recent prices of {symbol}.")
    return f"Recent prices of {symbol}: {days:,}."
