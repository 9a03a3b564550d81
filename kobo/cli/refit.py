"""`kobo refit`: refitting the small models that learn from reviewed tasks."""

import click

from kobo.cli.options import existing_session, with_tracking, workspace_option
from kobo.cli.output import say


@click.command()
@workspace_option
def refit() -> None:
    """Refit the router, the confidence weights and the retrieval weights from reviewed tasks."""
    from kobo.tuning import refitting

    for model, outcome in refitting.refit(with_tracking(existing_session(say))).items():
        click.echo(f"{model}: {outcome}")


COMMANDS = [refit]
