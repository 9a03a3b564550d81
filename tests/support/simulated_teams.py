"""Simulated teams whose true skills are known, judged by the code behind the report."""

import numpy as np
import pandas as pd
from results_of import simulated_marts

from kobo.results.verdicts.verdict_tables import verdict_tables
from kobo.settings import ReportSettings

START = pd.Timestamp("2020-01-01")
# Calls a day, and whether an agent is right on all of a day's calls or on none.
EQUAL_TEAMS = {
    "one call a day": (1, False),
    "five calls a day": (5, False),
    "five that share their luck": (5, True),
}


def marts(rng, skills, days, calls_a_day=1, shares_luck=False):
    """Calls and questions. `skills` are by agent, or by day and agent. Agents are named 0, 1 and so on."""
    skills = np.broadcast_to(skills, (days, np.shape(skills)[-1]))[:, None, :]
    is_up = rng.random((days, calls_a_day)) < 0.5
    is_right = rng.random((days, 1 if shares_luck else calls_a_day, skills.shape[-1])) < skills
    calls, questions = simulated_marts(is_up, is_up[:, :, None] == is_right)
    moments = START + pd.to_timedelta(calls["question"].astype(int) // calls_a_day, "D")
    return calls.assign(made_at=moments, resolved_at=moments), questions


def judged(calls, questions, **options):
    teams = pd.DataFrame({"agent": calls["agent"].unique(), "team": "all"})
    return verdict_tables(
        calls, calls[calls["state"] == "graded"], questions, teams, ReportSettings(), **options
    )


def year_of_equals(rng, calls_a_day, shares_luck):
    """Whether any of five coin flippers ever got a verdict in a year, and how many changes were found."""
    found = judged(*marts(rng, [0.5] * 5, 365, calls_a_day, shares_luck))
    return (found.verdict_history["verdict"] != "cannot tell yet").any(), len(found.agent_changes)


def calls_until_kept(rng, before=300, after=400):
    """How many calls a new variant that is right 76% of the time takes, after one that was right 45%."""
    skills = np.full((before + after, 5), 0.6)
    skills[:before, 0], skills[before:, 0] = 0.45, 0.76
    calls, questions = marts(rng, skills, before + after)
    is_mended = (calls["agent"] == "0") & (calls["made_at"] >= START + pd.Timedelta(days=before))
    history = judged(calls.assign(variant=np.where(is_mended, "new", "old")), questions).verdict_history
    kept = history.query("variant == 'new' and verdict == 'keep'")["date"]
    return (kept.min() - START).days - before + 1 if len(kept) else np.inf


def calls_until_found(rng, calls_a_day=1, before=200, after=300):
    """How many calls it takes to find that one of five agents went from 70% right to 50%."""
    skills = np.full((before + after, 5), 0.7)
    skills[before:, 0] = 0.5
    changes = judged(*marts(rng, skills, before + after, calls_a_day)).agent_changes
    days = (changes.query("agent == '0' and direction == 'worse'")["found_at"] - START).dt.days - before + 1
    return days[days > 0].min() * calls_a_day if (days > 0).any() else np.inf
