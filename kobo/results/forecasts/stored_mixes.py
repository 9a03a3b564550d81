"""What each team's mixed pool has learned, as the tables from which a live question is pooled."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.forecasts.stored_logits import LOGIT_COLUMNS, Numbering, domains_in, logit_of, logit_rows
from kobo.results.table import Column, Highlights, Table
from kobo.results.teams import TEAM_COLUMN
from kobo.scoring.forecasts.expert_weights import LEAST_MLPOL_WEIGHT
from kobo.scoring.forecasts.mixed_pool import POOLS, Mix, pool_shares
from kobo.settings import PoolingSettings
from kobo.warehouse.snapshot import Snapshot

THIN_COLUMN = Column(
    "is_thin", bool, "Whether this is for questions that at most half the usual agents called."
)
POOL_MIX = Table(
    "pool_mix",
    "The share that each way of pooling has earned in each team's mix.",
    [
        TEAM_COLUMN,
        THIN_COLUMN,
        Column("pool", "str", "credibility, mean, mlpol, exponential or logit."),
        Column("questions", int, "How many settled questions it has been scored on."),
        Column("log_loss", float, "Its total log loss on those, each forecast before its outcome."),
        Column("share", float, "Its share of the mix today."),
    ],
    key=["team", "is_thin", "pool"],
    checks=Suite(shares=["share"], finite=["log_loss"]),
    highlights=Highlights(order="questions desc, team, share desc"),
)
POOL_WEIGHTS = Table(
    "pool_weights",
    "Each agent's weight under the two rules that learn from regret. Only ratios within a team matter.",
    [
        TEAM_COLUMN,
        Column("agent", "str", "The agent's name."),
        Column(
            "questions", float, "How many settled questions it has called. A near-copy counts a part of each."
        ),
        Column("mlpol", float, "Its weight under MLpol. It is next to none unless it has beaten the pool."),
        Column("exponential", float, "Its exponential weight, where 1 is the average."),
    ],
    key=["agent"],
    checks=Suite(finite=["mlpol", "exponential"]),
    highlights=Highlights(order="mlpol desc, agent"),
)
POOL_COEFFICIENTS = Table(
    "pool_coefficients",
    "The latest fit of each team's conditional logit.",
    [TEAM_COLUMN, *LOGIT_COLUMNS],
    key=["team", "term", "name"],
    checks=Suite(finite=["value"]),
)


class TeamMix(NamedTuple):
    mix: Mix
    agents: Sequence[str]
    domains: Sequence[str]


class StoredMix(NamedTuple):
    mix: Mix
    agents: Numbering
    domains: Numbering


def mix_tables(mixes: Mapping[str, TeamMix], settings: PoolingSettings) -> list[pd.DataFrame]:
    """Build `pool_mix`, `pool_weights` and `pool_coefficients`."""
    shares, weights, coefficients = [], [], []
    for team, (mix, agents, domains) in mixes.items():
        earned = pool_shares(mix.settled, mix.log_losses, settings)
        shares += [
            (team, bool(row), pool, mix.settled[row], mix.log_losses[row, column], earned[row, column])
            for row in (0, 1)
            for column, pool in enumerate(POOLS)
        ]
        weights += [
            (team, *row) for row in zip(agents, mix.questions, mix.mlpol, mix.exponential, strict=True)
        ]
        coefficients += [(team, *row) for row in logit_rows(mix.logit, agents, domains)]
    return [POOL_MIX.frame(shares), POOL_WEIGHTS.frame(weights), POOL_COEFFICIENTS.frame(coefficients)]


def stored_mix(snapshot: Snapshot, team: str) -> StoredMix | None:
    """The team's mix, or None if it has pooled nothing or an earlier release published the snapshot."""
    if POOL_MIX.name not in snapshot.files:
        return None
    shares, weights, coefficients = (
        snapshot.table(table.name, team=team) for table in (POOL_MIX, POOL_WEIGHTS, POOL_COEFFICIENTS)
    )
    if shares.empty:
        return None
    agents, domains = Numbering(weights["agent"].tolist()), Numbering(domains_in(coefficients))
    mix = Mix(
        mlpol=np.append(weights["mlpol"], LEAST_MLPOL_WEIGHT),
        exponential=np.append(weights["exponential"], 1),
        questions=np.append(weights["questions"], 0),
        logit=logit_of(coefficients, agents.names, domains.names),
        settled=shares.groupby("is_thin")["questions"].first().to_numpy(),
        log_losses=shares.pivot(index="is_thin", columns="pool", values="log_loss")[list(POOLS)].to_numpy(),
    )
    return StoredMix(mix, agents, domains)
