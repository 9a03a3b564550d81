"""Listing a group's commands in --help under headings, in the order in which they were added."""

import inspect
from collections.abc import Sequence
from typing import Any

import click


class SectionedGroup(click.Group):
    """Click's own list is alphabetical, and cuts off any summary that does not fit on a line."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.sections: dict[str, Sequence[click.Command]] = {}

    def add_section(self, title: str, commands: Sequence[click.Command]) -> None:
        self.sections[title] = commands
        for command in commands:
            self.add_command(command)

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in (self.sections or {"Commands": list(self.commands.values())}).items():
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:{width}}", _summary(each)) for each in commands])


def _summary(command: click.Command) -> str:
    return inspect.cleandoc(command.help or "").partition("\n\n")[0]
