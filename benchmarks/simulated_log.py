"""A large simulated log: 100 agents, six to a question, over ten years."""

import numpy as np
import pandas as pd

DOMAINS = ["law", "markets", "product", "science", "sport"]


def simulated_calls(calls, seed=0, start="2016-01-01", days=3650):
    rng, questions = np.random.default_rng(seed), calls // 6
    asked = pd.Timestamp(start) + pd.to_timedelta(np.sort(rng.integers(days * 24, size=questions)), "h")
    agent = (
        (rng.integers(100, size=(questions, 1)) + np.arange(6) * rng.integers(1, 16, (questions, 1))) % 100
    ).ravel()
    outcome = np.repeat(rng.random(questions) < 0.5, 6)
    is_right = rng.random(len(agent)) < np.linspace(0.45, 0.8, 100)[agent]
    return pd.DataFrame(
        {
            "question": np.repeat([f"q{seed}-{number}" for number in range(questions)], 6),
            "agent": [f"agent{each}" for each in agent],
            "made_at": asked.repeat(6),
            "answer": np.where(is_right == outcome, "yes", "no"),
            "confidence": rng.uniform(0.5, 1, len(agent)).round(2),
            "domain": np.repeat(rng.choice(DOMAINS, questions), 6),
            "outcome": np.where(outcome, "yes", "no"),
            "resolved_at": asked.repeat(6) + pd.Timedelta(days=1),
        }
    )
