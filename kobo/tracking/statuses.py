"""In words: which settings are in force, and what became of each tuned version."""

from collections.abc import Mapping

from kobo.serving.settings_in_force import CHALLENGER, CHAMPION, ROLLBACK, ModelVersion, Standing
from kobo.settings import Settings
from kobo.settings.tunable import TUNABLE

# A run's result, which is what it decided at the time.
PROMOTED, REJECTED, NOT_PROMOTED, HELD_BACK = "promoted", "rejected", "not promoted", "won, not promoted"
NO_BETTER_TRIAL = "no better trial"
# A version's status today, where it is not its run's result. Capitals make it stand out in a list of runs.
IN_FORCE, PARTLY_IN_FORCE, OVERRULED = "IN FORCE", "PARTLY IN FORCE", "overruled by kobo.toml"
ROLLED_BACK, REPLACED, PROMOTION_UNDONE, UNDONE = "rolled back", "replaced", "promotion undone", "undone"

UNDONE_HISTORY = "The ledger no longer has it, after `kobo undo` or `kobo restore`."
_STEPS = {CHALLENGER: "Made the challenger", CHAMPION: "Promoted", ROLLBACK: "Rolled back"}


def status_of(version: ModelVersion, standing: Standing, written: Settings, result: str | None) -> str:
    """What has become of a version. `written` is kobo.toml, and `result` is its run's, if that is known."""
    if version == standing.champion:
        overruled = _overruled(version, written)
        if not overruled:
            return IN_FORCE
        return OVERRULED if len(overruled) == len(version.values) else PARTLY_IN_FORCE
    if version in standing.champions:
        return REPLACED
    if version in standing.rolled_back:
        return ROLLED_BACK
    return PROMOTION_UNDONE if result == PROMOTED else result or NOT_PROMOTED


def history_of(version: ModelVersion, standing: Standing) -> str:
    """The ledger's dated steps of a version, each with its evidence."""
    return " ".join(
        f"{_STEPS[event['event']]} on {event['at'][:10]}"
        + (f" ({event['evidence']})." if event.get("evidence") else ".")
        for event in standing.events
        if event["version"] == version.version
    )


def in_force_by_model(standings: Mapping[str, Standing], written: Settings) -> dict[str, str]:
    """What is in force for each model that can be tuned or has been, such as "version 2"."""
    return {
        model: in_force(model, standings.get(model, Standing()), written)
        for model in dict.fromkeys([*TUNABLE, *standings])
    }


def in_force(model: str, standing: Standing, written: Settings) -> str:
    tuned = {name for version in standing.versions.values() for name in version.values}
    own = sorted(
        name for name in written.pinned() if name in tuned or name.startswith(TUNABLE.get(model, ()))
    )
    champion = champion_in_force(standing, written)
    base = f"version {champion.version}" if champion else "the defaults"
    return f"{base}, with kobo.toml's {' and '.join(own)}" if own else base


def champion_in_force(standing: Standing, written: Settings) -> ModelVersion | None:
    """The champion, unless kobo.toml overrules all of its settings."""
    champion = standing.champion
    return champion if champion and status_of(champion, standing, written, None) != OVERRULED else None


def _overruled(version: ModelVersion, written: Settings) -> list[str]:
    """The version's settings to which kobo.toml gives another value."""
    pinned, values = written.pinned(), written.flattened()
    return [name for name, value in version.values.items() if name in pinned and values[name] != value]
