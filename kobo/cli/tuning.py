"""`kobo tune`, `kobo models` and `kobo rollback`."""

import os

import click

from kobo import pipeline
from kobo.cli.mlflow_mirror import update_mlflow
from kobo.cli.options import existing_workspace, format_option, workspace_option
from kobo.cli.output import print_frame, say

_TRIALS_SHOWN = 3


@click.command()
@click.argument("experiment", default="all")
@click.option(
    "--no-promote", is_flag=True, help="Do not put the winning settings in force. They stay the challenger."
)
@format_option
@workspace_option
def tune(experiment: str, no_promote: bool, output_format: str) -> None:
    """Search for settings that predict your log better.

    The best settings found become the challenger. They are promoted to champion, and so put in force, only
    if they also win on later questions that the search never saw.

    EXPERIMENT is credibility, calibration, pooling, all (the default) or a YAML file of your own.

    \b
    Examples:
      kobo tune
      kobo tune calibration --no-promote

    See docs/explanations/tuning.md.
    """
    import pandas as pd

    from kobo.tuning import search
    from kobo.tuning.experiments import find_experiments, in_words

    session, experiments = existing_workspace().session(), find_experiments(experiment)
    # Workers read the published files, so it is those that are tuned on.
    folder, published = session.folder, session.published or session.results()
    os.environ.update(pipeline.library_environment(folder))
    say(f"Tuning {', '.join(each.model for each in experiments)}...")
    score_all = pipeline.trial_scorer(folder, published.snapshot)
    results = search.tune(folder, session.ledger, published, experiments, not no_promote, score_all)
    rows: list[tuple[str, float, object]] = []
    for each in results:
        ranked = sorted(each.trials, key=lambda trial: trial.brier)
        for place, trial in enumerate(ranked):
            if output_format != "table":
                rows.append((each.model, trial.brier, trial.values))
            elif place < _TRIALS_SHOWN or not trial.values:
                rows.append((each.model, trial.brier, in_words(trial.values) or "(in force)"))
    if rows or output_format != "table":
        print_frame(pd.DataFrame(rows, columns=["model", "search_brier", "settings"]), output_format)
    for each in results:
        say(f"\n{each.model}: {each.outcome}")
        if each.run:
            say(f"While `kobo up` runs: {each.run.link(pipeline.ui_address(folder, 'MLflow'))}")


@click.command()
@format_option
@workspace_option
def models(output_format: str) -> None:
    """List the tuned versions of the settings, and their roles.

    The champion is the version in force, and the challenger is a version that has been proposed. A model
    here is something that KOBO tunes, such as credibility or calibration.

    \b
    Example:
      kobo models

    See docs/explanations/tuning.md.
    """
    import pandas as pd

    from kobo.serving.settings_in_force import read_standings
    from kobo.tuning.experiments import in_words

    rows = []
    for model, standing in read_standings(existing_workspace().session().ledger).items():
        roles = standing.roles()
        since = {event["version"]: pd.Timestamp(event["at"]) for event in standing.events}
        for number, version in standing.versions.items():
            values = in_words(version.values) if output_format == "table" else version.values
            rows.append((model, number, roles[number], since[number], values))
    print_frame(pd.DataFrame(rows, columns=["model", "version", "role", "since", "settings"]), output_format)
    if not rows:
        say("Nothing has been tuned yet, so the defaults and kobo.toml are in force.")


@click.command()
@click.argument("model", required=False)
@workspace_option
def rollback(model: str | None) -> None:
    """Go back to the settings from before a promotion.

    This retires the champion of MODEL, which is a name from `kobo models`. With no MODEL it retires the
    champion that was promoted last.

    \b
    Examples:
      kobo rollback
      kobo rollback calibration

    See docs/explanations/tuning.md.
    """
    from kobo.tuning.promotion_and_rollback import roll_back

    session = existing_workspace().session()
    retired, restored = roll_back(session.ledger, model)
    successor = f"version {restored.version}" if restored else "the untuned settings"
    say(f"Rolled back version {retired.version} of {retired.model}. Scores now use {successor}.")
    update_mlflow(session)


COMMANDS = [tune, models, rollback]
