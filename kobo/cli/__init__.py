"""The `kobo` command, with a module for each of its commands.

A command parses its flags, calls the library and prints the result. Rules and statistics do not belong here.
Each module imports the library inside its command, which keeps --help quick.
A command's docstring is its help, and `make reference` copies it to docs/reference/commands.md.
"""

import errno
import logging
import shutil
import sys

import click

from kobo.base.errors import KoboError
from kobo.cli import demo, evaluate, export, mcp, pipeline, refit, serve, train, tuning
from kobo.cli.admin import backup, doctor, forget, log, restore, settings, team, undo, verify
from kobo.cli.agents import (
    ask,
    council,
    enrich,
    graph,
    personas,
    replay,
    review,
    search,
    signals,
    spending,
    task,
)
from kobo.cli.help_sections import SectionedGroup
from kobo.cli.options import aimed_at_workspace, workspace_option
from kobo.cli.records import docs, imports, remember
from kobo.cli.scores import backtest, calibration, compare, credibility, report, route, show

USER_ERROR = 2
_FULL_BELOW_BYTES = 10**7


class KoboGroup(SectionedGroup):
    """Turns a user's mistake into one message and exit status 2, with no traceback."""

    def invoke(self, context: click.Context) -> object:
        try:
            return super().invoke(context)
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception as error:
            message = _explain(error)
            if message is None:
                raise
            click.echo(f"Error: {aimed_at_workspace(message)}", err=True)
            sys.exit(USER_ERROR)


def _explain(error: Exception) -> str | None:
    """The message for an error that a user can put right, or None if it is a bug.

    A full disk surfaces as almost any error of almost any library, so the free space is checked first.
    """
    from kobo.base.folder import kobo_home

    home, first_line = kobo_home(), str(error).partition("\n")[0]
    if home.is_dir() and (free := shutil.disk_usage(home).free) < _FULL_BELOW_BYTES:
        return (
            f"{first_line}\nThe disk that holds {home} is full ({free // 1000:,} kB free). "
            "What was recorded is safe. Free some space and run it again."
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{first_line}. Free some space and run it again."
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. What was recorded before is safe. Split a large file."
    return str(error) if isinstance(error, KoboError) else None


@click.group(
    cls=KoboGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="kobo-assets")
@workspace_option
def main() -> None:
    """Whom to trust in a team of AI agents, who earned the result, and when to ask a person.

    `kobo COMMAND --help` explains each command, with examples.

    \b
    Examples:
      kobo demo
      kobo import calls results.csv
      kobo report
    """
    # A person at a terminal is told why a command pauses. A script's output stays as it is.
    if sys.stderr.isatty():
        waiting = logging.getLogger("kobo.waiting")
        waiting.setLevel(logging.INFO)
        waiting.addHandler(logging.StreamHandler())


_SECTIONS = {
    "Start here": (demo, imports, report),
    "Decide whom to trust": (compare, credibility, route, calibration, backtest, show),
    "Refresh and serve the results": (pipeline, serve, mcp),
    "Put agents to work": (council, task, review, signals, replay, personas, spending),
    "Use the team's memory": (search, ask, remember, docs, graph, enrich),
    "Evaluate, tune and train": (evaluate, tuning, export, train, refit),
    "Undo and erase": (log, undo, forget),
    "Look after a workspace": (doctor, settings, verify, backup, restore, team),
}
for title, modules in _SECTIONS.items():
    main.add_section(title, [command for module in modules for command in module.COMMANDS])
