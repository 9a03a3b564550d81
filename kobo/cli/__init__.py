"""The `kobo` command. Each module imports the library inside its commands, to keep --help quick."""

import sys

import click

from kobo.cli import (
    backtest,
    backups,
    calibration,
    council,
    demo,
    doctor,
    documents,
    imports,
    learning,
    ledger,
    pipeline,
    report,
    review,
    scores,
    search,
    tuning,
)
from kobo.cli.options import workspace_option
from kobo.errors import KoboError

USER_ERROR = 2


class KoboGroup(click.Group):
    def invoke(self, context: click.Context) -> object:
        try:
            return super().invoke(context)
        except KoboError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(USER_ERROR)


@click.group(
    cls=KoboGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="kobo-assets")
@workspace_option
def main() -> None:
    """Whom to trust in a team of AI agents, who earned the result, and when to ask a person.

    Start with `kobo demo`, or with `kobo import calls FILE`, `kobo refresh` and `kobo report`.
    """


for module in (
    backtest,
    backups,
    calibration,
    council,
    demo,
    doctor,
    documents,
    imports,
    learning,
    ledger,
    pipeline,
    report,
    review,
    scores,
    search,
    tuning,
):
    for command in module.COMMANDS:
        main.add_command(command)
