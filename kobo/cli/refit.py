"""`kobo refit`: refitting the small models that learn from reviewed tasks."""

import click

from kobo.cli.options import existing_session, with_tracking, workspace_option
from kobo.cli.output import say


@click.command()
@workspace_option
def refit() -> None:
    """Learn routing and weights again from reviewed tasks.

    This refits three small models: the router of tasks, the weights behind a draft's confidence, and the
    weights of search. It needs 50 reviewed tasks. A new fit is used only if it wins on the latest tasks,
    which it was not fitted to.

    \b
    Example:
      kobo refit

    See docs/explanations/learning.md.
    """
    from kobo.tuning import refitting

    for model, outcome in refitting.refit(with_tracking(existing_session(say))).items():
        click.echo(f"{model}: {outcome}")


COMMANDS = [refit]
