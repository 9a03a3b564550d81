"""`kobo refit`: refitting the small models that learn from reviewed tasks."""

import click

from kobo.cli.options import existing_session, with_tracking, workspace_option
from kobo.cli.output import say


@click.command()
@workspace_option
def refit() -> None:
    """Refit how tasks are run, from people's reviews.

    This refits three small models: one chooses a task's tier of language model, one combines the checks on a
    draft into its confidence, and one weights the parts of a search's ranking. It needs 50 reviewed tasks. A
    new fit is used only if it wins on the latest tasks, which it was not fitted to.

    \b
    Example:
      kobo refit

    See docs/explanations/learning.md.
    """
    from kobo.tuning import refitting

    for model, outcome in refitting.refit(with_tracking(existing_session(say))).items():
        click.echo(f"{model}: {outcome}")


COMMANDS = [refit]
