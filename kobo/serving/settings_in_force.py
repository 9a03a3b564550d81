"""The settings in force: the defaults, then tuned champions from the ledger, then kobo.toml."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from kobo.base.clock import naive_utc, to_utc
from kobo.base.folder import Folder
from kobo.ledger.reading import Reader
from kobo.ledger.store import Ledger
from kobo.records.ledger_schema import PROMOTION
from kobo.records.typed_records import Fields
from kobo.settings import PastSettings, Promoted, Settings
from kobo.settings.workspace import written_settings

CHALLENGER, CHAMPION, ROLLBACK = "challenger", "champion", "rollback"


@dataclass(frozen=True)
class ModelVersion:
    """A set of settings, by dotted name, that a search chose."""

    model: str
    version: int
    values: dict[str, Any]
    searched_until: datetime
    run_id: str


@dataclass
class Standing:
    """One model's champions and challenger. With no champion, the defaults are in force."""

    versions: dict[int, ModelVersion] = field(default_factory=dict)
    # The last is in force, and a rollback returns to the one before.
    champions: list[ModelVersion] = field(default_factory=list)
    challenger: ModelVersion | None = None
    rolled_back: list[ModelVersion] = field(default_factory=list)
    events: list[Fields] = field(default_factory=list)

    @property
    def champion(self) -> ModelVersion | None:
        return self.champions[-1] if self.champions else None

    @property
    def changed_at(self) -> datetime | None:
        changes = [_moment(each["at"]) for each in self.events if each["event"] != CHALLENGER]
        return max(changes, default=None)

    def roles(self) -> dict[int, str]:
        """What each version is today, such as "champion" or "rolled back"."""
        roles = dict.fromkeys(self.versions, "passed over")
        roles |= {each.version: "former champion" for each in self.champions}
        roles |= {each.version: "rolled back" for each in self.rolled_back}
        holders = {CHAMPION: self.champion, CHALLENGER: self.challenger}
        return roles | {holder.version: role for role, holder in holders.items() if holder}

    def take(self, event: Fields) -> None:
        self.events.append(event)
        if event["event"] == CHALLENGER:
            self.challenger = self.versions[event["version"]] = ModelVersion(
                event["model"],
                event["version"],
                event["values"],
                _moment(event["searched_until"]),
                event["run_id"],
            )
        # The checks allow for an earlier step that `kobo undo` took back.
        elif event["event"] == CHAMPION and event["version"] in self.versions:
            self.champions.append(self.versions[event["version"]])
            self.challenger = None
        elif event["event"] == ROLLBACK and self.champion and self.champion.version == event["version"]:
            self.rolled_back.append(self.champions.pop())


def read_standings(ledger: Ledger) -> dict[str, Standing]:
    with ledger.read() as reader:
        return standings_in(reader)


def settings_in_force(folder: Folder, ledger: Ledger) -> Settings:
    """The defaults, then each champion's values, then kobo.toml, which always has the last word."""
    own = written_settings(folder)
    with ledger.read() as reader:
        events = promotion_events(reader)
    if not events:
        return own
    pinned, standings = own.pinned(), {event["model"]: Standing() for event in events}

    def values_of(versions: list[ModelVersion | None]) -> dict[str, Any]:
        return {
            name: value
            for each in versions
            if each
            for name, value in each.values.items()
            if name not in pinned
        }

    def in_force() -> Settings:
        return own.changed(values_of([each.champion for each in standings.values()]))

    past = []
    for event in events:
        if event["event"] != CHALLENGER:
            past.append((_moment(event["at"]), in_force().flattened()))
        standings[event["model"]].take(event)
    today = in_force()
    now = today.flattened()
    promoted = Promoted(
        earlier=tuple(PastSettings(until=until, values=differences(then, now)) for until, then in past),
        challenger=values_of([each.challenger for each in standings.values()]),
    )
    return today.model_copy(update={"promoted": promoted})


def differences(values: Mapping[str, Any], others: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if others.get(name) != value}


def promotion_events(reader: Reader) -> list[Fields]:
    return sorted(reader.current(PROMOTION), key=lambda event: event["step"])


def standings_in(reader: Reader) -> dict[str, Standing]:
    standings: dict[str, Standing] = {}
    for event in promotion_events(reader):
        standings.setdefault(event["model"], Standing()).take(event)
    return standings


def _moment(text: str) -> datetime:
    return naive_utc(to_utc(text))
