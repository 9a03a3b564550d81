"""The team's answer on real logs: the pool, its certificate and routing, and how long a live one takes.

python benchmarks/team_answers.py [DATA_FOLDER]
"""

import logging
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from forecasts_of import brier_scores, forecasts_of, public_log, routes_of
from pipeline import build

from kobo.results.forecasts.pool_certificates import answered_by_alpha
from kobo.results.routing.savings import Savings

FORECASTS = ("solar_c1", "solar_m1", "spf_early", "metaculus_bots", "metaculus_pros")
EXAMS = ("llm_lsat", "llm_sciq", "llm_boolq_answers", "llm_mmlu_pro")
TIMED = 500


def show(title, rows, *headers):
    print(f"\n{title}\n\n{tabulate(rows, headers=headers, floatfmt='.3f')}", flush=True)


def best_in_hindsight(scores):
    """Of the agents on half the questions or more, the best, with its ratio and the pool's on those."""
    agents = scores.drop(columns=["mean", "pool"])
    ratios = agents.sum() / agents.notna().mul(scores["mean"], axis=0).sum()
    if (ratios := ratios[agents.notna().mean() >= 0.5]).empty:
        return None, None, None
    own = scores[agents[ratios.idxmin()].notna()]
    return ratios.idxmin(), ratios.min(), own["pool"].sum() / own["mean"].sum()


def measure(root, data, name):
    team = build(root / name, public_log(data, name))
    found = routes_of(team)
    earlier = build(
        root / f"{name}-earlier", public_log(data, name), settings='pooling.method = "credibility"'
    )
    scores, before = (brier_scores(team, each.pooled_forecasts) for each in (found, forecasts_of(earlier)))
    ratios = [each["pool"].sum() / each["mean"].sum() for each in (scores, before)]
    by_alpha = answered_by_alpha(found.pool_certificates).set_index("alpha")
    certified = by_alpha.loc[[0.05, 0.1], ["share_answered", "share_wrong"]].to_numpy().ravel()
    saved = Savings.of(found.routed_questions)
    routed = [1 - saved.calls / saved.full_calls, saved.accuracy, saved.full_accuracy] if saved else []
    return team, [name, len(scores), *ratios, *best_in_hindsight(scores)], [name, *certified], [name, *routed]


def timings(team):
    """Each round has new confidences, so that nothing is timed from a cache of results."""
    workspace, rng, rows = team.workspace, np.random.default_rng(0), []
    agents, context, options = workspace.agents(), {"domain": "lsat"}, "A|B|C|D|E"

    def calls(count=None):
        said = zip(agents, rng.choice([*"AAAB"], len(agents)), rng.uniform(0.5, 1, len(agents)), strict=True)
        return [{"agent": who, "answer": answer, "confidence": sure} for who, answer, sure in said][:count]

    for number in range(20):
        for name, count in (("all", None), ("some", 6)):
            for call in calls(count):
                workspace.record_call(f"{name} {number}", **call, options=options, context=context)
    given = [calls() for _ in range(TIMED + 1)]
    for label, work in {
        "pool, of 11 recorded calls": lambda n: workspace.pool(f"all {n % 20}"),
        "pool, of 11 given calls": lambda n: workspace.pool(given[n], options=options, context=context),
        "route, before any call": lambda n: workspace.route(f"new {n}", context),
        "route, after 6 recorded calls": lambda n: workspace.route(f"some {n % 20}"),
        "route, after 11": lambda n: workspace.route(f"all {n % 20}"),
    }.items():
        work(TIMED)
        moments = [time.perf_counter()]
        for number in range(TIMED):
            work(number)
            moments.append(time.perf_counter())
        rows.append([label, *np.percentile(np.diff(moments) * 1000, [50, 95])])
    show(f"Milliseconds, warm, with {len(agents)} agents", rows, "of", "median", "p95")


def main():
    # The timed calls are newer than the results, which is worth no warning here.
    logging.getLogger("kobo").setLevel(logging.ERROR)
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2] / "shared" / "data"
    with tempfile.TemporaryDirectory() as scratch:
        names = (*FORECASTS, *EXAMS)
        teams, pools, certificates, routes = zip(
            *(measure(Path(scratch), data, name) for name in names), strict=True
        )
        headers = (
            "log",
            "questions",
            "mixed",
            "credibility",
            "best agent",
            "its ratio",
            "mixed, on its questions",
        )
        show("Brier score over the plain mean's", pools, *headers)
        show("The certificate", certificates, "log", "answered at 5%", "wrong", "answered at 10%", "wrong")
        show("Routing", routes, "log", "calls saved", "right", "with everyone")
        timings(teams[names.index("llm_lsat")])


if __name__ == "__main__":
    main()
