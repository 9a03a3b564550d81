"""`kobo backtest`: whether the scores would have predicted this workspace's own log."""

from typing import TYPE_CHECKING

import click

from kobo.cli.options import aimed_at_workspace, existing_session, format_option, workspace_option
from kobo.cli.output import as_table, print_frame, say

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@format_option
@workspace_option
def backtest(output_format: str) -> None:
    """Check how well credibility would have predicted your log.

    Each method scores each agent at dates in the past. The scores are then compared with the agent's next
    call, and with its accuracy over the following months. Run `kobo refresh` first.

    \b
    Example:
      kobo backtest

    See docs/explanations/backtests.md.
    """
    from kobo.results.credibility.backtest import backtest_results
    from kobo.results.credibility.backtest_findings import backtest_findings

    published = existing_session().results()
    graded_calls = published.snapshot.table("graded_calls")
    results = backtest_results(published.scorer, graded_calls)
    findings = backtest_findings(results, graded_calls, published.snapshot.settings.backtest.min_calls)
    if output_format == "table":
        click.echo("\n".join([*_tables(results), *map(aimed_at_workspace, findings)]))
    else:
        print_frame(results, output_format)
        say("\n".join(findings))


def _tables(results: "pd.DataFrame") -> list[str]:
    from kobo.results.credibility import backtest as measures
    from kobo.results.credibility.backtest_findings import with_interval

    def table(spec: str, **columns: str) -> str:
        rows = results[results["measure"].isin(columns.values())]
        cells = rows.assign(cell=[with_interval(row, spec) for row in rows.itertuples()])
        wide = cells.pivot(index="method", columns="measure", values="cell").loc[rows["method"].unique()]
        wide = wide.rename(columns={measure: name.replace("_", " ") for name, measure in columns.items()})
        return as_table(
            wide[
                [name for name in (each.replace("_", " ") for each in columns) if name in wide]
            ].reset_index()
        )

    lines = []
    if len(briers := results[results["measure"] == measures.BRIER]):
        lines += [
            f"The next call: each score against whether that call was right "
            f"({briers['n'].iloc[0]:,} calls).\n",
            table(".3f", brier_score=measures.BRIER, ratio_to_simple=measures.BRIER_RATIO),
            "A ratio under 1 beats the plain mean. agent_blind gives everyone their team's recent level,\n"
            "so what it gains says nothing about whom to trust.\n",
        ]
    if len(errors := results[results["measure"] == measures.ERROR]):
        days = f"{errors['horizon_days'].iloc[0]:.3g}"
        coverage = results.loc[results["measure"] == measures.COVERAGE, "value"].iloc[0]
        lines += [
            f"The outlook: each score against the agent's accuracy over the next {days} days "
            f"({errors['n'].iloc[0]:,} comparisons).\n",
            table(
                ".3f",
                mean_error=measures.ERROR,
                ratio_to_simple=measures.ERROR_RATIO,
                across_regime_changes=measures.REGIME_CHANGE_RATIO,
            ),
            f"adaptive is asked about the next {days} days, and its interval held the accuracy "
            f"{coverage:.0%} of the time.",
            "adaptive_next_call is its score for the next call, stretched over those days.\n",
        ]
    if len(split := results[results["measure"] == measures.RESOLVED_SHARE]):
        lines += [
            f"Disagreements after the first horizon ({split['n'].iloc[0]:,}):\n",
            table(
                ".0%",
                settled_by_credibility=measures.RESOLVED_SHARE,
                and_picked_right=measures.RESOLUTION_ACCURACY,
            ),
            "",
        ]
    return lines


COMMANDS = [backtest]
