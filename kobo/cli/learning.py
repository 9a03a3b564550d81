"""`kobo eval`, `export`, `train` and `refit`."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kobo.base.errors import KoboError
from kobo.cli.options import existing_workspace, format_option, workspace_name, workspace_option
from kobo.cli.output import print_frame, say, write_sheet

if TYPE_CHECKING:
    from kobo.session import Session

_File = click.Path(dir_okay=False, path_type=Path)


def _session(may_create: bool = False) -> "Session":
    from kobo.base.folder import find_folder
    from kobo.workspace import Workspace
    from kobo_assets.runtime.environment import library_environment

    session = (Workspace(find_folder(workspace_name())) if may_create else existing_workspace()).session(say)
    os.environ.update(library_environment(session.folder))
    return session


@click.command("eval")
@click.argument("systems", nargs=-1)
@click.option("--cases", "files", multiple=True, type=_File, help="Use only this golden set.")
@click.option("--yes", is_flag=True, help="Spend without asking.")
@click.option(
    "--blind", type=_File, help="Write the first two systems' outputs here, unnamed, for a person to judge."
)
@click.option("--sample", type=_File, help="Only write up to 50 drafts here, to score on the rubric.")
@click.option("--scores", type=_File, help="Only sum up a sheet that has been filled in.")
@click.option("--add", "task", metavar="TASK", help="Only make a reviewed task a golden case.")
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
    """Run SYSTEMS over the golden cases, and compare the others with the first.

    A system is retrieval (which needs no model), B0 to B4, or one with other settings, as in B3:new.toml.
    """
    from kobo.evals import golden_cases, rating_sheets, runs
    from kobo.evals.systems import RETRIEVAL, System

    session = _session(may_create=True)
    if task:
        case = golden_cases.make_golden(session.ledger, task)
        return say(f"{case.id} is a golden case, and stays out of the datasets.")
    if scores:
        return print_frame(rating_sheets.read_sheet(session.folder, scores), output_format)
    with session.ledger.read() as reader:
        if sample:
            return write_sheet(rating_sheets.rubric_sheet(reader, 50), sample, "Score each from 1 to 5")
        cases = (
            [case for file in files for case in golden_cases.read_cases(file)]
            if files
            else golden_cases.all_cases(session.folder, reader)
        )
    chosen = [
        System(name, session)
        for name in systems or ["B3" if session.gateway("check").has_model else RETRIEVAL]
    ]
    if len(set(systems)) < len(systems) or (blind and len(systems) < 2):
        raise KoboError("Name different systems, such as B1 B3.")
    if estimate := sum(system.estimate_usd(cases) for system in chosen):
        say(
            f"This will cost about ${estimate:.2f}, and stops at "
            f"${session.settings.models.run_budget_usd:.2f} (models.run_budget_usd)."
        )
        if not yes and not (sys.stdin.isatty() and click.confirm("Run it?", err=True)):
            raise KoboError("Nothing was run. --yes runs it.")
    results = runs.run_systems(session, chosen, cases, session.settings.models.run_budget_usd)
    verdicts = runs.compared(results, session.settings.evals.min_effect) if len(results) > 1 else None
    runs.log_evaluation(session, results, verdicts)
    if verdicts is None or output_format == "table":
        print_frame(runs.summary(results), output_format)
    if verdicts is not None:
        say("")
        print_frame(verdicts, output_format)
    for name, scored in results.items():
        if failed := scored["case"][scored["passed"] == 0].tolist():
            say(f"{name} did not pass: {', '.join(failed[:20])}{', ...' * (len(failed) > 20)}")
    if all(system.baseline == RETRIEVAL for system in chosen):
        say(runs.LEFT_OUT)
    if starters := sum(case.is_starter for case in cases):
        say(f"{starters} of the {len(cases)} cases are the starter set, which is made up and model-labelled.")
    if blind:
        write_sheet(rating_sheets.blind_sheet(session.folder, results), blind, "Put A or B under `better`")


@click.command()
@click.argument("target", required=False, type=click.Path(file_okay=False, path_type=Path))
@format_option
@workspace_option
def export(target: Path | None, output_format: str) -> None:
    """Write the fine-tuning datasets in the workspace's exports/, and copy them to TARGET if it is given."""
    from kobo.training.exporting import training_triggers, write_datasets

    session = _session()
    datasets = write_datasets(session.folder, session.ledger, say)
    if target:
        places = [Path(path).relative_to(session.folder.exports) for path in datasets["path"]]
        try:
            for place in {each.parent for each in places}:
                shutil.copytree(session.folder.exports / place, target / place, dirs_exist_ok=True)
        except OSError as error:
            raise KoboError(f"Cannot write to {target}: {error}") from None
        datasets["path"] = [str(target / place) for place in places]
        say("`kobo forget` cannot reach this copy.")
    print_frame(datasets, output_format)
    for row in training_triggers(datasets, session.ledger).itertuples():
        say(f"{row.training} training: {row.have} of {row.needed} {row.counts}.")


@click.command()
@click.option("--model", "base", required=True, help="A chat model's Hugging Face name, or its folder.")
@click.option(
    "--steps", type=click.IntRange(min=1), default=200, show_default=True, help="Of SFT, and then of DPO."
)
@click.option("--learning-rate", type=click.FloatRange(min=0, min_open=True), default=2e-4, show_default=True)
@click.option(
    "--held-out",
    type=click.IntRange(min=5),
    default=60,
    show_default=True,
    help="Rows of each kind to test on.",
)
@click.option(
    "--adapter",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Test this one, and train none.",
)
@format_option
@workspace_option
def train(
    base: str, steps: int, learning_rate: float, held_out: int, adapter: Path | None, output_format: str
) -> None:
    """Train a LoRA adapter on the reviews. It serves tier T4 if it passes the regression suite."""
    from contextlib import redirect_stdout

    import pandas as pd

    from kobo.training.adapters import train_and_gate

    # The trainers print their progress.
    with redirect_stdout(sys.stderr):
        trial = train_and_gate(_session(), base, steps, learning_rate, held_out, adapter)
    print_frame(
        pd.DataFrame({"before": trial.before, "after": trial.after}).reset_index(names="figure"),
        output_format,
    )
    if trial.failures:
        say(f"Version {trial.version} is refused: {'; '.join(trial.failures)}.")
        sys.exit(1)
    say(f"Version {trial.version} passed, and serves tier T4. `kobo rollback adapter` takes it back.")


@click.command()
@workspace_option
def refit() -> None:
    """Refit the router, the confidence weights and the retrieval weights from reviewed tasks."""
    from kobo.tuning import refitting

    for model, outcome in refitting.refit(_session()).items():
        click.echo(f"{model}: {outcome}")


COMMANDS = [evaluate, export, train, refit]
