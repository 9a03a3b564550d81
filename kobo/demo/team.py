"""The simulated analysts. Each answers by peeking at the result, and gets it right as often as its skill."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from kobo.demo.market import SECTORS, Market, random_stream

YEARS = 6
HORIZON_DAYS = 5
FIXED_IN_YEAR = 4.5
_REVIEWED_SHARE = 0.3
_OVERRIDE_REASONS = np.array(["missed_qualitative_factor", "stale_data", "flawed_logic"])
_STAKE = 10_000


@dataclass(frozen=True)
class SimulatedAgent:
    name: str
    # The true chance of being right, given each question's year, regime and sector.
    skill: Callable[[pd.DataFrame], np.ndarray | float]
    # How much it adds to its true chance when it states a confidence.
    overconfidence: float = 0.0
    override_rate: float = 0.04
    failure_rate: float = 0.005
    cost_usd: float = 0.04


TEAM = (
    SimulatedAgent(
        "bull_specialist", lambda asked: np.where(asked["regime"].str.startswith("bull"), 0.78, 0.48)
    ),
    SimulatedAgent("improver", lambda asked: 0.50 + 0.30 * np.minimum(asked["year"] / YEARS, 1)),
    SimulatedAgent("fixed_model", lambda asked: np.where(asked["year"] < FIXED_IN_YEAR, 0.45, 0.76)),
    SimulatedAgent("sector_expert", lambda asked: np.where(asked["sector"] == "technology", 0.85, 0.55)),
    SimulatedAgent("often_overridden", lambda asked: 0.56, override_rate=0.5),
    SimulatedAgent("overconfident", lambda asked: 0.57, overconfidence=0.35),
    SimulatedAgent("coin_flipper", lambda asked: 0.50, failure_rate=0.04),
)


def ask_questions(market: Market) -> pd.DataFrame:
    """One question for each day. It is asked before the open, and so has the regime of the day before."""
    day = np.flatnonzero(market.days["year"] >= 0)[:-HORIZON_DAYS]
    column = day % len(SECTORS)
    closes = market.closes.to_numpy()
    dates = market.days["date"].iloc[day].reset_index(drop=True)
    symbols = pd.Series(np.array(list(SECTORS))[column])
    return pd.DataFrame(
        {
            "question": symbols + " " + dates.dt.strftime("%Y-%m-%d"),
            "symbol": symbols,
            "horizon_days": HORIZON_DAYS,
            "domain": "markets",
            "sector": symbols.map(SECTORS),
            "made_at": dates + pd.Timedelta(hours=12),
            "year": market.days["year"].to_numpy()[day],
            "regime": market.days["regime"].to_numpy()[day - 1],
            "rises": closes[day + HORIZON_DAYS, column] > closes[day, column],
        }
    )


def make_calls(questions: pd.DataFrame, seed: int, team: Sequence[SimulatedAgent] = TEAM) -> pd.DataFrame:
    """Every agent's calls, each with its `true_skill`, which KOBO is never shown."""
    calls = []
    for agent in team:
        ease, luck, mishap = random_stream(seed, agent.name).random((len(questions), 3)).T
        skill = np.broadcast_to(agent.skill(questions), len(questions))
        # An agent with an edge can tell its easier questions from its harder ones.
        chance = skill + (2 * ease - 1) * np.clip(skill - 0.5, 0, 0.12)
        has_failed = mishap < agent.failure_rate
        is_fixed = (agent.name == "fixed_model") & (questions["year"] >= FIXED_IN_YEAR)
        says_up = (luck < chance) == questions["rises"]
        calls.append(
            questions.assign(
                agent=agent.name,
                variant=np.where(is_fixed, "v2", "v1"),
                answer=pd.Series(np.where(says_up, "up", "down")).mask(has_failed),
                confidence=pd.Series(np.clip(chance + agent.overconfidence, 0.52, 0.99).round(2)).mask(
                    has_failed
                ),
                status=np.where(has_failed, "failed", "answered"),
                true_skill=skill,
            )
        )
    return pd.concat(calls, ignore_index=True)


def with_transcripts(calls: pd.DataFrame, since: date) -> pd.DataFrame:
    """The calls, with a made-up prompt and response on those that were answered from this day on."""
    told = calls[calls["answer"].notna() & (calls["made_at"] >= pd.Timestamp(since))].to_dict("index")
    prompt = (
        "(Simulated) It is {made_at:%d %B %Y}. Will {symbol} go up or down over the next {horizon_days} days?"
    )
    response = "(Simulated) {symbol} will go {answer}. I am {confidence:.0%} sure."
    return calls.assign(
        prompt=pd.Series({place: prompt.format_map(call) for place, call in told.items()}, dtype="str"),
        response=pd.Series({place: response.format_map(call) for place, call in told.items()}, dtype="str"),
    )


def make_reviews(calls: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A person's verdicts on a random share of each agent's answered calls."""
    reviews = []
    for agent in TEAM:
        own = calls[calls["agent"] == agent.name]
        picked, doubt, reason = random_stream(seed, f"reviews of {agent.name}").random((len(own), 3)).T
        is_override = doubt < agent.override_rate
        reviewed = own[["question", "agent"]].assign(
            verdict=np.select([is_override, doubt > 0.9], ["overridden", "minor_revision"], "approved"),
            reviewed_at=own["made_at"] + pd.Timedelta(hours=1),
            reason=np.where(
                is_override, _OVERRIDE_REASONS[(reason * len(_OVERRIDE_REASONS)).astype(int)], ""
            ),
            final_answer=own["answer"].map({"up": "down", "down": "up"}).where(is_override),
        )
        reviews.append(reviewed[(picked < _REVIEWED_SHARE) & own["answer"].notna()])
    return pd.concat(reviews)


def make_decisions(calls: pd.DataFrame) -> pd.DataFrame:
    """The fund stakes money where six of its first seven analysts agree. KOBO follows the rest on paper."""
    votes = calls.groupby(["question", "made_at", "answer"], as_index=False).size()
    agreed = votes[votes["size"] >= len(TEAM) - 1]
    return pd.DataFrame(
        {
            "question": agreed["question"],
            "action": agreed["answer"],
            "decided_at": agreed["made_at"] + pd.Timedelta(hours=2),
            "size": _STAKE,
        }
    )
