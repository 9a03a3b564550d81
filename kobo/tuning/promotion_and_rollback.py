"""Registering a challenger, promoting it to champion and rolling it back, as dated ledger records."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from kobo.base.clock import stamp
from kobo.base.errors import KoboError, unknown_name
from kobo.ledger.store import Ledger
from kobo.ledger.writing import Writer
from kobo.records.ledger_schema import PROMOTION
from kobo.serving.settings_in_force import (
    CHALLENGER,
    CHAMPION,
    ROLLBACK,
    ModelVersion,
    promotion_events,
    standings_in,
)


def register(
    ledger: Ledger, model: str, values: Mapping[str, Any], searched_until: datetime, run_id: str
) -> ModelVersion:
    """Make these values the model's challenger, in place of any other."""
    with ledger.write(CHALLENGER) as writer:
        # Undone steps count too, so that a number in MLflow never stands for two sets of settings.
        steps = [row.fields for row in writer.rows_about(PROMOTION.name, [model])]
        version = max((step["version"] for step in steps), default=0) + 1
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
    """Make the challenger the champion. Raises KoboError if `winner` is no longer the challenger."""
    with ledger.write("promotion") as writer:
        challenger = standings_in(writer)[winner.model].challenger
        if challenger is None or challenger.version != winner.version:
            raise KoboError(f"Version {winner.version} of {winner.model} is no longer the challenger.")
        _append(writer, winner.model, CHAMPION, winner.version, evidence=evidence)


def roll_back(ledger: Ledger, model: str | None, why: str = "") -> tuple[ModelVersion, ModelVersion | None]:
    """Retire the model's champion, or the one promoted last. Returns it, and the one now in force."""
    with ledger.write(ROLLBACK) as writer:
        with_champion = {name: each for name, each in standings_in(writer).items() if each.champion}
        if not with_champion:
            raise KoboError("There is nothing to roll back: no tuned settings are in force.")
        model = model or max(with_champion, key=lambda name: with_champion[name].changed_at or datetime.min)
        if model not in with_champion:
            raise unknown_name("champion of", model, with_champion)
        *earlier, retired = with_champion[model].champions
        _append(writer, model, ROLLBACK, retired.version, **({"evidence": why} if why else {}))
    return retired, earlier[-1] if earlier else None


def _append(writer: Writer, model: str, event: str, version: int, **more: Any) -> None:
    step = max((each["step"] for each in promotion_events(writer)), default=0) + 1
    fields = {"model": model, "step": step, "event": event, "version": version, "at": stamp(writer.now)}
    writer.append(PROMOTION, [fields | more])
