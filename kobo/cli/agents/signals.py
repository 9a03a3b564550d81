"""`kobo signals`: the things that a person should hear of."""

import click

from kobo.cli.options import existing_session, format_option, workspace_option
from kobo.cli.output import print_frame, say


@click.command()
@format_option
@workspace_option
def signals(output_format: str) -> None:
    """List alerts, such as a stalled task or a failing agent.

    This checks for new signals, and lists every signal that has not been dismissed and whose cause remains.

    \b
    Example:
      kobo signals

    See docs/explanations/tasks.md.
    """
    import pandas as pd

    from kobo.oversight.digests import watch
    from kobo.oversight.open_signals import open_signals

    session = existing_session(say)
    watch(session)
    found = open_signals(session)
    print_frame(pd.DataFrame(found, columns=["raised_at", "priority", "kind", "text"]), output_format)


COMMANDS = [signals]
