"""A refresh that builds on the last one gives what a rebuild gives, and does not do the old work again."""

import numpy as np
import pandas as pd
import pytest
from pipeline import Team

from kobo.ledger.undo import undo
from kobo.results.credibility.scorer import Scorer
from kobo.results.credit import games
from kobo.scoring.forecasts.conditional_logit import Logit
from kobo.warehouse import memos
from kobo.warehouse.store import delete_warehouse, open_warehouse

DAYS = pd.bdate_range("2024-01-01", periods=90).strftime("%Y-%m-%d")
TABLES = [
    *("credibility_history", "shapley_attributions", "credit_by_agent", "agent_synergy", "elo_ratings"),
    *("decision_outcomes", "pooled_forecasts", "pool_coefficients", "routed_questions"),
]


def calls_on(days, rng, agents="abcd"):
    """One question a day. The last agent states no confidence, so its credibility stands in."""
    lines = ["question,agent,made_at,answer,confidence,domain"]
    for day in days:
        for agent in agents:
            confidence = "" if agent == agents[-1] else rng.choice([0.6, 0.7, 0.9])
            answer = rng.choice(["yes", "no"], p=[0.7, 0.3])
            lines.append(f"q{day},{agent},{DAYS[day]},{answer},{confidence},d{day % 2}")
    return "\n".join(lines)


def outcomes_of(days, rng, known_on=None):
    lines = [f"q{day},{rng.choice(['yes', 'no'], p=[0.7, 0.3])},{DAYS[known_on or day]}" for day in days]
    return "\n".join(["question,outcome,resolved_at", *lines])


def prices_of(days, rng):
    return "\n".join(["date,close", *(f"{DAYS[day]},{100 + rng.normal():.2f}" for day in days)])


def market_call(day, rng, older_id=False):
    name = f"X 2d {DAYS[day]}" if older_id else f"X on {DAYS[day]} over 2d"
    call = f"{name},{rng.choice(list('ab'))},{DAYS[day]},{rng.choice(['up', 'down'])},X,2"
    return f"question,agent,made_at,answer,symbol,horizon_days\n{call}"


def team_with_a_past(root, rng):
    team = Team(root, DAYS[41])
    team.take("calls", calls_on(range(40), rng))
    team.take("outcomes", outcomes_of(range(0, 34), rng))
    team.take("prices", prices_of([day for day in range(40) if day != 21], rng), symbol="X")
    for day in (5, 19, 20, 30, 38):
        team.take("calls", market_call(day, rng))
    return team


def surprises(team, today, rng):
    """What may befall the past, by name."""
    old = int(rng.integers(30))
    return {
        "a corrected outcome": lambda: team.take("outcomes", outcomes_of(range(old, old + 4), rng)),
        "an outcome that comes late": lambda: team.take("outcomes", outcomes_of([34, 35], rng, today)),
        "an outcome dated long ago": lambda: team.take("outcomes", outcomes_of([36, 37], rng)),
        "a newcomer's old calls": lambda: team.take("calls", calls_on(range(old, old + 5), rng, "ef")),
        "a corrected price": lambda: team.take("prices", f"date,close\n{DAYS[6]},100.5", symbol="X"),
        "a missing price": lambda: team.take("prices", prices_of([21], rng), symbol="X"),
        "another id": lambda: team.take("calls", market_call(5, rng, older_id=True)),
        "an old decision": lambda: team.take(
            "decisions", f"question,action,decided_at\nX on {DAYS[30]} over 2d,up,{DAYS[31]}"
        ),
        "old reviews": lambda: team.take(
            "reviews",
            "question,agent,verdict,reviewed_at\n"
            + "\n".join(f"q{day},a,overridden,{DAYS[day + 1]}" for day in range(old, old + 12)),
        ),
        "an undo": lambda: undo(team.ledger, team.take("calls", calls_on([old], rng, "g")).receipt.entry_id),
        "a stated exchange": lambda: team.folder.settings_file.write_text('market.exchanges.X = "XASX"'),
        "new settings": lambda: team.folder.settings_file.write_text("credibility.half_life_days = 20"),
    }


def a_new_day(team, today, rng):
    team.now = DAYS[today + 1]
    team.take("calls", calls_on([today], rng))
    team.take("outcomes", outcomes_of([today], rng))
    team.take("prices", prices_of([today], rng), symbol="X")
    team.take("calls", market_call(today, rng))


def refreshed(team):
    return team.build().tables | team.compute(*TABLES)


def assert_equals_a_rebuild(team, what):
    tables = refreshed(team)
    built_on = team.folder.warehouse_file.read_bytes()
    delete_warehouse(team.folder)
    for name, rebuilt in refreshed(team).items():
        pd.testing.assert_frame_equal(tables[name], rebuilt, atol=1e-8, rtol=0, obj=f"{name} after {what}")
    team.folder.warehouse_file.write_bytes(built_on)


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=pytest.mark.opt_in if seed else pytest.mark.slow) for seed in range(6)]
)
def test_after_corrections_and_late_outcomes_every_table_equals_a_rebuilds(tmp_path, seed):
    rng = np.random.default_rng(seed)
    team = team_with_a_past(tmp_path, rng)
    refreshed(team)
    for today, what in enumerate(rng.permutation(list(surprises(team, 0, rng))), 40):
        a_new_day(team, today, rng)
        surprises(team, today, rng)[what]()
        assert_equals_a_rebuild(team, what)


@pytest.fixture
def work(monkeypatch):
    """Counts the moments scored, the logits fitted and the decisions played."""
    done = dict.fromkeys(("moments", "fits", "games"), 0)

    def count(owner, name, kind, size):
        original = getattr(owner, name)

        def counted(*arguments, **named):
            done[kind] += size(*arguments)
            return original(*arguments, **named)

        monkeypatch.setattr(owner, name, counted)

    count(Scorer, "scores", "moments", lambda _, agent, moments, *rest: len(moments))
    count(Logit, "_fitted", "fits", lambda *_: 1)
    count(games, "split_decisions", "games", lambda game, support, *_: len(support))
    # Four questions of four agents to a batch, as with a team that is costly to play.
    monkeypatch.setattr(games, "_MOST_COALITIONS", 64)
    return done


def test_a_new_day_costs_a_days_work_unless_the_code_has_changed(tmp_path, work, monkeypatch):
    rng = np.random.default_rng(0)
    team = team_with_a_past(tmp_path, rng)
    refreshed(team)
    whole = dict(work)
    a_new_day(team, 40, rng)
    refreshed(team)
    assert all(0 < work[kind] - whole[kind] < whole[kind] / 3 for kind in work), (whole, work)
    with open_warehouse(team.folder) as warehouse:
        regraded = set(warehouse.read("int_changed_questions")["question"])
    assert regraded == {"q40", f"X on {DAYS[38]} over 2d", f"X on {DAYS[40]} over 2d"}

    before = dict(work)
    monkeypatch.setattr(memos, "_code_version", lambda: "a later release")
    refreshed(team)
    assert all(work[kind] - before[kind] >= whole[kind] for kind in work)
