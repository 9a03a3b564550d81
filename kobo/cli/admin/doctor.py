"""`kobo doctor`."""

import sys

import click

from kobo.cli.options import aimed_at_workspace, format_option, workspace_name, workspace_option
from kobo.cli.output import print_frame


@click.command()
@click.option(
    "--live",
    is_flag=True,
    help="Also make one tiny request to each model, tool server and source of data. Models charge for it.",
)
@format_option
@workspace_option
def doctor(live: bool, output_format: str) -> None:
    """Check the setup, and say how to fix each problem.

    This checks keys, models, ports and stale data. The exit status is 1 if there is a problem.

    \b
    Examples:
      kobo doctor
      kobo doctor --live

    See docs/reference/models.md.
    """
    import pandas as pd

    from kobo.admin.doctor import PROBLEM, Finding, diagnose
    from kobo.base.folder import find_folder
    from kobo.session import Session

    findings = diagnose(session := Session(find_folder(workspace_name())))
    if live:
        from kobo.admin.live_checks import try_services

        findings += try_services(session)
    rows = [each._replace(remedy=aimed_at_workspace(each.remedy)) for each in findings]
    print_frame(pd.DataFrame(rows, columns=Finding._fields), output_format)
    sys.exit(any(each.status == PROBLEM for each in findings))


COMMANDS = [doctor]
