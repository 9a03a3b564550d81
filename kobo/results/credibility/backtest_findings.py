"""What the back-test's figures show, in sentences."""

from typing import Any

import pandas as pd

from kobo.results.credibility.backtest import CARRY_OVER, ERROR


def backtest_findings(results: pd.DataFrame, graded_calls: pd.DataFrame, min_calls: int) -> list[str]:
    """Whether the history is long enough, whether differences between agents last, and any warning."""
    findings = []
    if not (results["measure"] == ERROR).any():
        findings.append(
            f"Too little history to back-test the outlook: an agent needs {min_calls} grades known by some "
            f"date, and {min_calls} more calls after it. Outcomes imported with no date are known only from "
            "their import; `--resolves-after` dates them."
        )
    findings.append(_whether_differences_last(results[results["measure"] == CARRY_OVER]))
    if doubtful := graded_calls["is_doubtful"].sum():
        findings.append(f"Warning: these figures rest on {doubtful:,} doubtful grades. See `kobo report`.")
    return findings


def with_interval(row: Any, spec: str) -> str:
    """A row's value in the format `spec`, followed by its interval if it has one."""
    interval = f" ({row.low:{spec}} to {row.high:{spec}})" if row.low <= row.high else ""
    return f"{row.value:{spec}}{interval}"


def _whether_differences_last(carry_over: pd.DataFrame) -> str:
    if (row := next(carry_over.itertuples(), None)) is None:
        return "Too few shared questions to tell whether differences between agents last."
    share = with_interval(row, ".0%")
    carried = f"{share} of an agent's past edge over its peers showed again on later questions"
    if row.low > 0:
        return f"Differences between agents last: {carried}."
    return f"This log shows no lasting difference between agents: {carried}, which may be luck."
