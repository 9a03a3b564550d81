"""The ledger's record of challengers, promotions and rollbacks as a table, and the standings that follow."""

import json

import pandas as pd

from kobo.ledger.reading import Reader
from kobo.results.expectations import Suite
from kobo.results.table import Column, Table
from kobo.serving.settings_in_force import CHALLENGER, CHAMPION, ROLLBACK, Standing, promotion_events

PROMOTIONS = Table(
    "promotions",
    "Each challenger, promotion and rollback of tuned settings. `tuning_runs`, `refits` and `kobo rollback` "
    "write them to the ledger, and the next refresh reads them. That edge would close a loop, "
    "so it is not drawn.",
    [
        Column("model", "str", "The group of settings, such as credibility."),
        Column("step", int, "The event's place in that model's history."),
        Column("event", "str", "challenger, champion or rollback."),
        Column("version", int, "Its number, which MLflow's registry has as the tag ledger_version."),
        Column("at", "str", "When it happened, in ISO 8601."),
        Column("values", "str", "A challenger's settings, as a JSON object."),
        Column("searched_until", "str", "The last moment that a challenger's search saw, in ISO 8601."),
        Column("run_id", "str", "The MLflow run that found a challenger."),
    ],
    key=["model", "step"],
    checks=Suite(one_of={"event": [CHALLENGER, CHAMPION, ROLLBACK]}),
)


def read_promotions(reader: Reader) -> pd.DataFrame:
    return PROMOTIONS.frame(
        [event | {"values": json.dumps(event.get("values", {}))} for event in promotion_events(reader)]
    )


def standings_of(promotions: pd.DataFrame) -> dict[str, Standing]:
    standings: dict[str, Standing] = {}
    for row in promotions.sort_values("step", kind="stable").to_dict("records"):
        event = {str(name): value for name, value in row.items()} | {"values": json.loads(row["values"])}
        standings.setdefault(event["model"], Standing()).take(event)
    return standings
