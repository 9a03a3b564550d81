"""Choosing the model tier for a piece of work, and ordering the models that serve a tier by their health."""

import os
import statistics
import time
from collections import defaultdict, deque
from typing import get_args

from kobo.llm.providers.route import Route
from kobo.settings import ModelSettings, Tier

NO_MODEL = (
    "No model is set. Put ANTHROPIC_API_KEY in the environment, or name an OpenAI-compatible server in "
    "kobo.toml: under [models], openai_url and openai_model."
)
_WINDOW_SECONDS = 60
_FEWEST_TO_JUDGE = 3
# When each recent call ended, how long it took, and whether it failed.
_RECENT: dict[Route, deque[tuple[float, float, bool]]] = defaultdict(lambda: deque(maxlen=200))


def tier_for(task_type: str, stakes: str, complexity: float, can_afford_frontier: bool = True) -> Tier:
    if stakes == "irreversible" or complexity > 0.85:
        return "t1" if can_afford_frontier else "t2"
    return "t3" if complexity <= 0.55 and task_type in ("classification", "routing", "scoring") else "t2"


def routes_for(tier: Tier, settings: ModelSettings) -> list[Route]:
    """Return the routes that serve a tier, in order of preference, with slow or failing ones last."""
    routes = []
    if tier == "t4" and settings.t4_adapter:
        routes.append(Route("adapter", settings.t4_base, settings.t4_adapter))
    if tier == "t4" and settings.t4_model:
        routes.append(Route("local", settings.t4_model, settings.t4_url))
        if not settings.t4_fallback:
            return routes
    general = "t3" if tier == "t4" else tier
    if os.environ.get("ANTHROPIC_API_KEY", "").strip():
        routes.append(Route("anthropic", getattr(settings, general), settings.anthropic_url))
    if model := settings.openai_tiers.get(general, settings.openai_model):
        routes.append(Route("openai", model, settings.openai_url))
    return sorted(routes, key=lambda route: _is_degraded(route, general, settings))


def all_routes(settings: ModelSettings) -> list[Route]:
    return list(dict.fromkeys(route for tier in get_args(Tier) for route in routes_for(tier, settings)))


def note_call(route: Route, seconds: float, has_failed: bool) -> None:
    _RECENT[route].append((time.monotonic(), seconds, has_failed))


def _is_degraded(route: Route, tier: Tier, settings: ModelSettings) -> bool:
    recent = [call for call in list(_RECENT[route]) if time.monotonic() - call[0] < _WINDOW_SECONDS]
    if len(recent) < _FEWEST_TO_JUDGE:
        return False
    is_slow = statistics.median(call[1] for call in recent) > settings.slow_seconds.get(tier, float("inf"))
    return is_slow or sum(call[2] for call in recent) / len(recent) > settings.max_error_rate
