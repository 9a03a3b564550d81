"""How well KOBO predicts on real logs, with default settings: back-tests, calibration and abstention.

python benchmarks/prediction.py [DATA_FOLDER]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from forecasts_of import forecasts_of, true_skill_ratios
from pipeline import Team, build

from kobo.demo.building import build_demo
from kobo.results.credibility.backtest import BRIER_RATIO, COVERAGE, ERROR_RATIO, backtest_results
from kobo.results.credibility.backtest_outlook import NEXT_CALL_SCORE
from kobo.results.forecasts.reliability import calibration_summary

QUIZZES = ("llm_lsat", "llm_sciq", "llm_boolq")
FORECASTS = ("solar_c1", "llm_market", "spf_early")
BACKTEST_ONLY = ("solar_m1", "metaculus_bots", "llm_mmlu_pro", "llm_boolq_answers")


def show(title, rows, *headers):
    print(f"\n{title}\n\n{tabulate(rows, headers=headers, floatfmt='.3f')}", flush=True)


def held_out_logs(data):
    """Logs that played no part in choosing the defaults, as CSV text. A number is right if within 10%."""
    for name, column in (("earnings", "estimate"), ("flu_2023", "q0.5")):
        log = pd.read_csv(data / "forecasts" / f"{name}.csv").dropna(subset="outcome")
        is_right = (log[column] - log["outcome"]).abs() <= 0.1 * log["outcome"].abs()
        calls = log[["question", "agent", "made_at", "resolved_at"]].assign(correct=is_right.astype(int))
        yield name, calls.to_csv(index=False)
    log = pd.read_csv(data / "forecasts" / "metaculus_pros.csv")
    yield "metaculus_pros", log.dropna(subset="probability").drop(columns="probabilities").to_csv(index=False)


def backtests(teams):
    next_call, outlook = [], []
    for name, team in teams.items():
        found = (
            backtest_results(team.scorer, team["graded_calls"]).set_index(["measure", "method"]).sort_index()
        )
        for rows, measure in ((next_call, BRIER_RATIO), (outlook, ERROR_RATIO)):
            ratios = found.loc[measure]
            others = ratios["value"][["multi_factor", "agent_blind"]]
            rows.append([name, *ratios.loc["adaptive", ["value", "low", "high"]], *others])
        outlook[-1] += [found["value"][ERROR_RATIO, NEXT_CALL_SCORE], found["value"][COVERAGE, "adaptive"]]
    headers = "log", "adaptive", "low", "high", "multi_factor", "agent_blind"
    show("The next call: Brier score over simple's", next_call, *headers)
    show("The outlook: error over simple's", outlook, *headers, NEXT_CALL_SCORE, "coverage")


def demo_teams(root):
    ratios = []
    for seed in range(5):
        team = Team(root / f"demo{seed}")
        simulation = build_demo(team.folder, team.ledger, seed, has_story=False)
        ratios.append(true_skill_ratios(team.build(), simulation))
    table = pd.DataFrame(ratios)
    rows = [[name, values[0], values[1:].min(), values[1:].max()] for name, values in table.items()]
    show(
        "Simulated team: adaptive's error over simple's, against true skill",
        rows,
        "of",
        "demo",
        "other seeds from",
        "to",
    )


def calibration(teams):
    rows = []
    for name in QUIZZES:
        calls = forecasts_of(teams[name]).calibrated_calls
        half = calibration_summary(calls.iloc[len(calls) // 2 :], teams[name].settings).query(
            "scope_kind == 'team'"
        )
        rows.append([name, *half["ece"], *half["brier"]])
    show("Calibration over each log's second half", rows, "log", "raw ECE", "ECE", "raw Brier", "Brier")


def abstention(root, data, teams):
    for has_domains in (True, False):
        team = Team(root / f"together{has_domains}")
        for name in QUIZZES:
            team.take("calls", data / "calls" / f"{name}.csv", mapping={} if has_domains else {"domain": ""})
        calls = forecasts_of(team.build()).calibrated_calls
        groups = [*calls.groupby(calls["question"].str.partition("-")[0]), ("all", calls)]
        rows = [
            [name, own["is_answered"].mean(), 1 - own["grade"][own["is_answered"]].mean()]
            for name, own in groups
        ]
        show(
            f"Abstention in one workspace, {'with' if has_domains else 'without'} the domain column",
            rows,
            "log",
            "answered",
            "of those, wrong",
        )
    market = forecasts_of(teams["llm_market"])
    print(f"\nllm_market: {market.calibrated_calls['is_answered'].sum()} calls answered.")
    print(market.abstention_thresholds.set_index("domain").loc[["spy"], "reason"].iloc[-1])


def main():
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2] / "shared" / "data"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        names = (*FORECASTS, *QUIZZES, *BACKTEST_ONLY)
        teams = {name: build(root / name, data / "calls" / f"{name}.csv") for name in names}
        teams["llm_market"].take_market(data)
        teams["llm_market"].build()
        backtests(teams | {name: build(root / name, log) for name, log in held_out_logs(data)})
        calibration(teams)
        abstention(root, data, teams)
        demo_teams(root)


if __name__ == "__main__":
    main()
