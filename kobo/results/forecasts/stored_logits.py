"""A conditional logit as rows of a table, and back. The pool and each stage of a router have one."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from kobo.results.table import Column
from kobo.scoring.forecasts.conditional_logit import PRIORS, Logit

_SHARED, _AGENT, _DOMAIN, _LINEUP = "shared", "agent", "domain", "line-up"
LOGIT_COLUMNS = [
    Column("term", "str", "shared, agent or domain. The row for line-up has the usual number of voices."),
    Column("name", "str", "Which shared term, agent or domain."),
    Column(
        "value", float, "The coefficient. An agent's or a domain's is its departure from the shared ones."
    ),
]


def logit_rows(
    logit: Logit, agents: Sequence[str], domains: Sequence[str]
) -> Iterator[tuple[str, str, float]]:
    yield _LINEUP, "", logit.lineup
    yield from ((_SHARED, *each) for each in zip(PRIORS, logit.shared, strict=True))
    for term, names, values in ((_AGENT, agents, logit.by_agent), (_DOMAIN, domains, logit.by_domain)):
        yield from ((term, names[each], values[each]) for each in np.flatnonzero(values).tolist())


def logit_of(rows: pd.DataFrame, agents: Sequence[str], domains: Sequence[str]) -> Logit:
    """The logit that these rows hold, for agents and domains numbered in this order."""
    stored = dict(zip(zip(rows["term"], rows["name"], strict=True), rows["value"], strict=True))
    shared, by_agent, by_domain = (
        np.array([stored.get((term, name), 0.0) for name in names])
        for term, names in ((_SHARED, PRIORS), (_AGENT, agents), (_DOMAIN, domains))
    )
    return Logit(shared, by_agent, by_domain, stored[_LINEUP, ""])


def domains_in(rows: pd.DataFrame) -> list[str]:
    return sorted(set(rows["name"][rows["term"] == _DOMAIN]))


class Numbering:
    """Numbers for the names that a model knows. Every other name gets the one number after those."""

    def __init__(self, names: Sequence[str]) -> None:
        self._number_of = {name: number for number, name in enumerate(names)}
        # A name for each number. No real name holds a NUL.
        self.names = [*names, "\0"]

    def __call__(self, names: Sequence[str]) -> np.ndarray:
        return np.array([self._number_of.get(name, len(self._number_of)) for name in names], int)
