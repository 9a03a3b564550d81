"""The settings of the outlook: an agent's expected accuracy over the coming days."""

from typing import Annotated

from pydantic import Field

from kobo.settings.base import Positive, Section, Share


class OutlookSettings(Section):
    """An agent's expected accuracy over a horizon of many days. See docs/explanations/backtests.md."""

    # The half-life of the team's long-run accuracy, as a multiple of the horizon.
    level_half_life_horizons: Positive = 16
    # The outlook blends two estimates. This is the weight of the first: the team's long-run accuracy plus the
    # agent's edge over its team. The second is the agent's plain mean grade.
    team_weight: Share = 0.2
    # The outlook gives an agent's recent results extra weight only if doing so would have improved past
    # outlooks on your log. This is how sure KOBO must be of that.
    recent_confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.9
    # How far an accuracy near 50% is assumed to drift in one horizon (a standard deviation), until the log
    # shows how far it does.
    assumed_drift: Share = 0.1
