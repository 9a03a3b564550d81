"""Every setting and threshold, with its type and default. A workspace overrides them in its kobo.toml.

This package defines settings and reads that file. The values that tuning promotes are stored in the ledger,
and `kobo.serving.settings_in_force` applies them.

`make reference` copies each section's docstring, and the comment above each setting, to
docs/reference/settings.md.
"""

import tomllib
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kobo.base.errors import KoboError, unknown_name
from kobo.settings.agents import (
    AutonomySettings,
    CouncilSettings,
    EvalSettings,
    GateSettings,
    MemorySettings,
    ModelSettings,
    ToolSettings,
    WebSettings,
)
from kobo.settings.agents import ToolServer as ToolServer
from kobo.settings.base import Count as Count
from kobo.settings.base import Method as Method
from kobo.settings.base import Section
from kobo.settings.base import Tier as Tier
from kobo.settings.deployment import MarketSettings, ScheduleSettings, ServingSettings, TeamSettings
from kobo.settings.outlook import OutlookSettings
from kobo.settings.scores import (
    AbstentionSettings,
    AdaptiveSettings,
    AttributionSettings,
    BacktestSettings,
    CalibrationSettings,
    CredibilitySettings,
    EloSettings,
    MetricSettings,
    NumberSettings,
    OverrideSettings,
    PoolingSettings,
    RegimeSettings,
    ReportSettings,
    ResolutionSettings,
    RoutingSettings,
    TuningSettings,
)


class PastSettings(Section):
    """A past period, ending at `until`, in which some settings had other `values` because of promotions."""

    until: datetime
    values: dict[str, Any]


class Promoted(Section):
    """The history of tuning, as read from the ledger's promotions. kobo.toml cannot set it."""

    earlier: tuple[PastSettings, ...] = ()
    # The values that tuning has proposed and not yet promoted, by dotted name.
    challenger: dict[str, Any] = {}


class Settings(Section):
    """All of a workspace's settings. Each field except `promoted` is a section of kobo.toml."""

    regimes: RegimeSettings = RegimeSettings()
    credibility: CredibilitySettings = CredibilitySettings()
    adaptive: AdaptiveSettings = AdaptiveSettings()
    outlook: OutlookSettings = OutlookSettings()
    backtest: BacktestSettings = BacktestSettings()
    calibration: CalibrationSettings = CalibrationSettings()
    abstention: AbstentionSettings = AbstentionSettings()
    pooling: PoolingSettings = PoolingSettings()
    numbers: NumberSettings = NumberSettings()
    routing: RoutingSettings = RoutingSettings()
    overrides: OverrideSettings = OverrideSettings()
    resolution: ResolutionSettings = ResolutionSettings()
    attribution: AttributionSettings = AttributionSettings()
    elo: EloSettings = EloSettings()
    metrics: MetricSettings = MetricSettings()
    report: ReportSettings = ReportSettings()
    market: MarketSettings = MarketSettings()
    memory: MemorySettings = MemorySettings()
    models: ModelSettings = ModelSettings()
    gates: GateSettings = GateSettings()
    council: CouncilSettings = CouncilSettings()
    autonomy: AutonomySettings = AutonomySettings()
    tools: ToolSettings = ToolSettings()
    web: WebSettings = WebSettings()
    evals: EvalSettings = EvalSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    serving: ServingSettings = ServingSettings()
    team: TeamSettings = TeamSettings()
    tuning: TuningSettings = TuningSettings()
    promoted: Promoted = Promoted()

    def flattened(self) -> dict[str, Any]:
        """Return every value under its dotted name, such as `credibility.half_life_days`."""
        return {
            f"{section}.{name}": value
            for section, values in self.model_dump(mode="json", exclude={"promoted"}).items()
            for name, value in values.items()
        }

    def pinned(self) -> set[str]:
        """Return the dotted names of the settings that kobo.toml sets explicitly."""
        return {
            f"{section}.{name}"
            for section in self.model_fields_set
            for name in getattr(self, section).model_fields_set
        }

    def in_force_at(self, moment: datetime) -> "Settings":
        """These settings without the promotions that came after a moment, which is naive and in UTC."""
        later = (era for era in self.promoted.earlier if moment < era.until)
        return self.changed(era.values) if (era := next(later, None)) else self

    def changed(self, values: Mapping[str, Any]) -> "Settings":
        """Return a copy with new values for these dotted names.

        The copy has no history of promotions, so its values apply to the past as well.
        """
        sections = self.model_dump(exclude={"promoted"})
        for dotted, value in values.items():
            section, _, name = dotted.partition(".")
            if name not in sections.get(section, ()):
                raise unknown_name("setting", dotted, self.flattened())
            sections[section][name] = value
        try:
            return Settings.model_validate(sections)
        except ValidationError as error:
            raise KoboError(describe_problems(error)) from None


def load_settings(path: Path, only: str | None = None) -> Settings:
    """Read a kobo.toml, or return the defaults if there is no such file.

    With `only`, just that section is read, so a mistake in any other section is ignored.
    """
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        written = {name: section for name, section in written.items() if only in (None, name)}
        if "promoted" in written:
            raise KoboError(f"{path}: promoted: there is no such setting")
        return Settings.model_validate(written)
    except FileNotFoundError:
        return Settings()
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise KoboError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise KoboError(f"{path}: {describe_problems(error)}") from None


def describe_problems(error: ValidationError) -> str:
    """Turn a pydantic error into one line that names each bad setting and says what is wrong with it."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: "
        + ("there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"])
        for problem in error.errors()
    )
