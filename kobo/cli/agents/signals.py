"""`kobo signals`: the things that a person should hear of."""

import click

from kobo.cli.options import existing_session, format_option, workspace_option
from kobo.cli.output import print_frame, say


@click.command()
@format_option
@workspace_option
def signals(output_format: str) -> None:
    """Check for signals now, and list those that are not dismissed and still have their cause."""
    import pandas as pd

    from kobo.oversight.digests import watch
    from kobo.oversight.open_signals import open_signals

    session = existing_session(say)
    watch(session)
    found = open_signals(session)
    print_frame(pd.DataFrame(found, columns=["raised_at", "priority", "kind", "text"]), output_format)


COMMANDS = [signals]
