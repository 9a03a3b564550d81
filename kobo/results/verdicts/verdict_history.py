"""The table of what the report would have said of each agent on each day."""

import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table
from kobo.results.verdicts.team_record import TeamRecord
from kobo.scoring.running_sums import MOMENT
from kobo.scoring.verdicts import DROP, KEEP, UNSURE

VERDICT_HISTORY = Table(
    "verdict_history",
    "What the report would have said at the end of each day on which an agent called, was graded, "
    "or had its verdict changed. A corrected grade has its new value here, even on days before "
    "the correction.",
    [
        Column(
            "date",
            MOMENT,
            "The day, in UTC. The verdict holds until the date of the agent's next row.",
            is_promised=True,
        ),
        Column("agent", "str", "The agent's name.", is_promised=True),
        Column("variant", "str", "The variant that was then in use, if it had one.", is_promised=True),
        Column("verdict", "str", "keep, drop, or cannot tell yet.", is_promised=True),
        Column("reason", "str", "Why it had that verdict."),
    ],
    key=["date", "agent"],
    checks=Suite(required=["date", "agent"], one_of={"verdict": (KEEP, DROP, UNSURE)}),
    highlights=Highlights(order="date desc, agent", own_prose=["reason"]),
)


def history_of(record: TeamRecord, judged: pd.DataFrame) -> pd.DataFrame:
    """A team's rows of `verdict_history`, from its verdicts on every day."""
    member = record.variants["member"].to_numpy()
    rows = judged.assign(member=member[judged["series"]]).sort_values(["member", "day"], ignore_index=True)
    active = record.active_days.assign(member=member[record.active_days["series"]])
    said = rows[["series", "verdict"]]
    is_active = pd.MultiIndex.from_frame(rows[["member", "day"]]).isin(
        pd.MultiIndex.from_frame(active[["member", "day"]])
    )
    rows = rows[is_active | (said != said.shift()).any(axis=1)].join(
        record.variants[["agent", "variant"]], on="series"
    )
    return rows.assign(date=pd.to_datetime(rows["day"], unit="D"))
