"""`kobo eval`: running systems over golden cases, and the sheets on which people judge them."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kobo.base.errors import KoboError
from kobo.cli.options import any_session, format_option, with_tracking, workspace_option
from kobo.cli.output import print_frame, say, write_new_csv

if TYPE_CHECKING:
    import pandas as pd

    from kobo.evals.runs import Evaluation

_File = click.Path(dir_okay=False, path_type=Path)
_DRAFTS_SAMPLED = 50
_FAILURES_NAMED = 20


@click.command("eval")
@click.argument("systems", nargs=-1)
@click.option(
    "--cases",
    "files",
    multiple=True,
    type=_File,
    help="Use only the cases in this JSON Lines file. Repeat it for several files.",
)
@click.option("--yes", is_flag=True, help="Do not ask before spending money on models.")
@click.option(
    "--blind",
    type=_File,
    help="Write the first two systems' outputs to this CSV file for a person to judge, without saying "
    "which system wrote which.",
)
@click.option(
    "--sample",
    type=_File,
    help="Run nothing, and write up to 50 drafts to this CSV file for a person to score from 1 to 5.",
)
@click.option(
    "--scores",
    type=_File,
    help="Run nothing, and sum up a file from --blind or --sample that has been filled in.",
)
@click.option("--add", "task", metavar="TASK", help="Run nothing, and make this reviewed task a golden case.")
@format_option
@workspace_option
def evaluate(
    systems: Sequence[str],
    files: Sequence[Path],
    yes: bool,
    blind: Path | None,
    sample: Path | None,
    scores: Path | None,
    task: str | None,
    output_format: str,
) -> None:
    """Test KOBO's own agents on golden cases (known answers).

    A system is one way of answering the cases. Each of SYSTEMS is run and compared with the first. The system
    named retrieval tests search alone, and needs no model. B0 answers in one pass with no evidence. B1 adds
    retrieval to B0, B2 adds the critic to B1, and B3 adds the checks on claims to B2. B4 is a council.
    B3:new.toml is B3 with the settings in that file. The cost is shown before anything is spent.

    To judge the results of your own eval tool, use `kobo import calls` and `kobo report` instead.

    \b
    Examples:
      kobo eval retrieval
      kobo eval B3 B3:new.toml
      kobo eval B3 B4 --blind pairs.csv

    See docs/explanations/learning.md.
    """
    from kobo.evals import golden_cases, rating_sheets, runs

    session = with_tracking(any_session(say))
    if task:
        case = golden_cases.make_golden(session.ledger, task)
        return say(f"{case.id} is a golden case, and stays out of the datasets.")
    if scores:
        return print_frame(rating_sheets.read_sheet(session.folder, scores), output_format)
    with session.ledger.read() as reader:
        if sample:
            sheet = rating_sheets.rubric_sheet(reader, _DRAFTS_SAMPLED)
            return _write_sheet(sheet, sample, "Score each from 1 to 5")
        cases = golden_cases.chosen_cases(session.folder, reader, files)
    chosen = runs.chosen_systems(session, systems, at_least=2 if blind else 1)
    budget_usd = session.settings.models.run_budget_usd
    _confirm_cost(sum(system.estimate_usd(cases) for system in chosen), budget_usd, yes)
    evaluation = runs.evaluate(session, chosen, cases, budget_usd)
    _print_evaluation(evaluation, output_format)
    if starters := sum(case.is_starter for case in cases):
        say(f"{starters} of the {len(cases)} cases are the starter set, which is made up and model-labelled.")
    if blind:
        sheet = rating_sheets.blind_sheet(session.folder, evaluation.scores)
        _write_sheet(sheet, blind, "Put A or B under `better`")


def _confirm_cost(estimate_usd: float, budget_usd: float, is_confirmed: bool) -> None:
    if estimate_usd:
        say(
            f"This will cost about ${estimate_usd:.2f}, and stops at "
            f"${budget_usd:.2f} (models.run_budget_usd)."
        )
        if not is_confirmed and not (sys.stdin.isatty() and click.confirm("Run it?", err=True)):
            raise KoboError("Nothing was run. --yes runs it.")


def _print_evaluation(evaluation: "Evaluation", output_format: str) -> None:
    if evaluation.verdicts is None or output_format == "table":
        print_frame(evaluation.summary, output_format)
    if evaluation.verdicts is not None:
        say("")
        print_frame(evaluation.verdicts, output_format)
    for name in evaluation.scores:
        if failed := evaluation.failed_cases(name):
            more = ", ..." * (len(failed) > _FAILURES_NAMED)
            say(f"{name} did not pass: {', '.join(failed[:_FAILURES_NAMED])}{more}")
    if evaluation.left_out:
        say(evaluation.left_out)


def _write_sheet(sheet: "pd.DataFrame", path: Path, instruction: str) -> None:
    write_new_csv(sheet, path)
    say(f"Wrote {len(sheet)} rows. {instruction}, then run `kobo eval --scores {path}`.")


COMMANDS = [evaluate]
