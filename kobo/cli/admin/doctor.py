"""`kobo doctor`."""

import sys

import click

from kobo.cli.options import aimed_at_workspace, format_option, workspace_name, workspace_option
from kobo.cli.output import print_frame


@click.command()
@format_option
@workspace_option
def doctor(output_format: str) -> None:
    """Check keys, models, ports and stale data. The exit status is 1 if there is a problem."""
    import pandas as pd

    from kobo.admin.doctor import PROBLEM, Finding, diagnose
    from kobo.base.folder import find_folder
    from kobo.session import Session

    findings = diagnose(Session(find_folder(workspace_name())))
    rows = [each._replace(remedy=aimed_at_workspace(each.remedy)) for each in findings]
    print_frame(pd.DataFrame(rows, columns=Finding._fields), output_format)
    sys.exit(any(each.status == PROBLEM for each in findings))


COMMANDS = [doctor]
