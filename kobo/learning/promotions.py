"""Champions and challengers. The ledger's dated records say which settings were in force when."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from kobo.clock import naive_utc, stamp, to_utc
from kobo.errors import KoboError, unknown_name
from kobo.home import Folder
from kobo.ledger.kinds import PROMOTION, Fields
from kobo.ledger.reading import Reader
from kobo.ledger.store import Ledger
from kobo.ledger.writing import Writer
from kobo.settings import Era, Promoted, Settings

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
    """Where one model's versions stand. With no champion, the defaults are in force."""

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
        return _standings(reader)


def settings_in_force(folder: Folder, ledger: Ledger) -> Settings:
    """The defaults, then each champion's values, then kobo.toml, which always has the last word."""
    own = folder.settings()
    with ledger.read() as reader:
        events = _events(reader)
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
        earlier=tuple(Era(until=until, values=differences(then, now)) for until, then in past),
        challenger=values_of([each.challenger for each in standings.values()]),
    )
    return today.model_copy(update={"promoted": promoted})


def differences(values: Mapping[str, Any], others: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if others.get(name) != value}


def register(
    ledger: Ledger, model: str, values: Mapping[str, Any], searched_until: datetime, run_id: str
) -> ModelVersion:
    """Make these values the model's challenger, in place of any other."""
    with ledger.write(CHALLENGER) as writer:
        version = max(_standings(writer).get(model, Standing()).versions, default=0) + 1
        _append(
            writer,
            model,
            CHALLENGER,
            version,
            values=dict(values),
            searched_until=stamp(searched_until),
            run_id=run_id,
        )
    return ModelVersion(model, version, dict(values), searched_until, run_id)


def promote(ledger: Ledger, winner: ModelVersion, evidence: str) -> None:
    with ledger.write("promotion") as writer:
        challenger = _standings(writer)[winner.model].challenger
        if challenger is None or challenger.version != winner.version:
            raise KoboError(f"Version {winner.version} of {winner.model} is no longer the challenger.")
        _append(writer, winner.model, CHAMPION, winner.version, evidence=evidence)


def roll_back(ledger: Ledger, model: str | None, why: str = "") -> tuple[ModelVersion, ModelVersion | None]:
    """Retire the model's champion, or the one promoted last. Returns it, and the one now in force."""
    with ledger.write(ROLLBACK) as writer:
        crowned = {name: each for name, each in _standings(writer).items() if each.champion}
        if not crowned:
            raise KoboError("There is nothing to roll back: no tuned settings are in force.")
        model = model or max(crowned, key=lambda name: crowned[name].changed_at or datetime.min)
        if model not in crowned:
            raise unknown_name("champion of", model, crowned)
        *earlier, retired = crowned[model].champions
        _append(writer, model, ROLLBACK, retired.version, **({"evidence": why} if why else {}))
    return retired, earlier[-1] if earlier else None


def _append(writer: Writer, model: str, event: str, version: int, **more: Any) -> None:
    step = max((each["step"] for each in _events(writer)), default=0) + 1
    fields = {"model": model, "step": step, "event": event, "version": version, "at": stamp(writer.now)}
    writer.append(PROMOTION, [fields | more])


def _events(reader: Reader) -> list[Fields]:
    return sorted(reader.current(PROMOTION), key=lambda event: event["step"])


def _standings(reader: Reader) -> dict[str, Standing]:
    standings: dict[str, Standing] = {}
    for event in _events(reader):
        standings.setdefault(event["model"], Standing()).take(event)
    return standings


def _moment(text: str) -> datetime:
    return naive_utc(to_utc(text))
