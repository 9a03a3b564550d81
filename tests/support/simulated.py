"""Simulated logs as CSV text, with known skills."""

import numpy as np
import pandas as pd


def yes_no_log(skills, questions=300, seed=0, confidence=0.9, start="2024-01-01", **columns):
    """One question a day. A skill is a number, or an array with one for each question."""
    rng = np.random.default_rng(seed)
    days = pd.date_range(start, periods=questions).strftime("%Y-%m-%d")
    outcome = rng.random(questions) < 0.5
    parts = [
        pd.DataFrame(
            {
                "question": "q" + days,
                "agent": agent,
                "made_at": days,
                "answer": np.where((rng.random(questions) < skill) == outcome, "yes", "no"),
                "confidence": confidence,
                "outcome": np.where(outcome, "yes", "no"),
                "resolved_at": days,
                **columns,
            }
        )
        for agent, skill in skills.items()
    ]
    return pd.concat(parts, ignore_index=True)


def as_csv(log):
    return log.to_csv(index=False)
