"""Options that many commands share."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from kobo.workspace import Workspace

Command = TypeVar("Command", bound=Callable[..., Any])
UNNAMED_AGENT = "unnamed"
_WORKSPACE = "kobo.workspace"
_ADVISED_COMMAND = re.compile(
    r"`(kobo (?:export|import|log|refresh|report|restore|undo|verify)\b(?:(?! -w )[^`\n])*)`"
)


def _remember_workspace(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name:
        context.meta[_WORKSPACE] = name


def workspace_option(command: Command) -> Command:
    """-w, which works before or after the command's name."""
    return click.option(
        "-w",
        "--workspace",
        metavar="NAME",
        expose_value=False,
        callback=_remember_workspace,
        help="The workspace to use. Also KOBO_WORKSPACE.",
    )(command)


def format_option(command: Command) -> Command:
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["table", "json", "csv"]),
        default="table",
        show_default=True,
    )(command)


def workspace_name() -> str | None:
    return click.get_current_context().meta.get(_WORKSPACE)


def aimed_at_workspace(advice: str) -> str:
    """Its commands get the -w that this one had. Without it, `kobo undo` would change another workspace."""
    name = workspace_name() if click.get_current_context(silent=True) else None
    return _ADVISED_COMMAND.sub(lambda match: f"`{match[1]} -w {name}`", advice) if name else advice


def existing_workspace() -> "Workspace":
    """The chosen workspace, for a command that reads. A mistyped name creates nothing."""
    from kobo.base.folder import existing_folder
    from kobo.workspace import Workspace

    return Workspace(existing_folder(workspace_name()))


def writable_workspace() -> "Workspace":
    """The chosen workspace, for a command that records. It is never the demo unless that was named."""
    from kobo.base.folder import find_folder
    from kobo.workspace import Workspace

    return Workspace(find_folder(workspace_name(), is_for_writing=True))
