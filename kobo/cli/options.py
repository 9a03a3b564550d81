"""The options that many commands share, and opening the workspace that -w names."""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from kobo.base.folder import Folder
    from kobo.session import Session
    from kobo.workspace import Workspace

Command = TypeVar("Command", bound=Callable[..., Any])
Say = Callable[[str], None]
_WORKSPACE = "kobo.workspace"
_ADVISED_COMMAND = re.compile(
    r"`(kobo (?:compare|export|import|log|refresh|report|restore|route|undo|verify)\b(?:(?! -w )[^`\n])*)`"
)


def _remember_workspace(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name:
        context.meta[_WORKSPACE] = name


def workspace_option(command: Command) -> Command:
    """Add -w, which works before or after the command's name."""
    return click.option(
        "-w",
        "--workspace",
        metavar="NAME",
        expose_value=False,
        callback=_remember_workspace,
        help="The workspace to use. KOBO_WORKSPACE also sets it.",
    )(command)


def format_option(command: Command) -> Command:
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["table", "json", "csv"]),
        default="table",
        show_default=True,
        help="How to print the data.",
    )(command)


def as_of_option(command: Command) -> Command:
    return click.option(
        "--as-of", metavar="DATE", help="Use only what was known by the end of this day, or by this moment."
    )(command)


def parse_context(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    """Like `parse_pairs`, but a name with two values is refused, since no call could have both."""
    parsed = parse_pairs(context, option, pairs)
    for pair in pairs:
        ((name, value),) = parse_pairs(context, option, (pair,)).items()
        if parsed[name] != value:
            raise click.BadParameter(f"{name} is given twice. Ask about one value at a time.")
    return parsed


def parse_pairs(_: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """The callback of an option that is repeated as NAME=VALUE."""
    found = {}
    for pair in given:
        name, _sign, value = pair.partition("=")
        if not name.strip() or not value.strip():
            raise click.BadParameter(f"write {pair!r} as {parameter.metavar}")
        found[name.strip()] = value.strip()
    return found


def workspace_name() -> str | None:
    """The name given with -w, if any."""
    return click.get_current_context().meta.get(_WORKSPACE)


def aimed_at_workspace(advice: str) -> str:
    """Add this command's -w to each `kobo ...` command that the text suggests.

    Without it, a suggested `kobo undo` would change another workspace.
    """
    name = workspace_name() if click.get_current_context(silent=True) else None
    return _ADVISED_COMMAND.sub(lambda match: f"`{match[1]} -w {name}`", advice) if name else advice


def writable_folder() -> "Folder":
    """The folder for a command that records. It is never the demo's, unless the demo was named."""
    from kobo.base.folder import find_folder

    return find_folder(workspace_name(), is_for_writing=True)


def existing_session(say: Say | None = None) -> "Session":
    """A session for a command that reads. It refuses a mistyped name, and creates nothing."""
    from kobo.base.folder import existing_folder

    return _session_in(existing_folder(workspace_name()), say)


def writable_session(say: Say | None = None) -> "Session":
    """A session for a command that records. Its first use of the ledger creates the workspace."""
    return _session_in(writable_folder(), say)


def any_session(say: Say | None = None) -> "Session":
    """A session in the workspace that a reading command would choose, even if it does not exist yet."""
    from kobo.base.folder import find_folder

    return _session_in(find_folder(workspace_name()), say)


def with_tracking(session: "Session") -> "Session":
    """Point MLflow and the other libraries at the session's workspace, for the rest of this process."""
    from kobo.pipeline import library_environment

    os.environ.update(library_environment(session.folder))
    return session


def existing_workspace() -> "Workspace":
    """The same workspace as `existing_session`, for a command that calls the public Python interface."""
    from kobo.base.folder import existing_folder
    from kobo.workspace import Workspace

    return Workspace(existing_folder(workspace_name()))


def writable_workspace() -> "Workspace":
    """The same workspace as `writable_session`, for a command that calls the public Python interface."""
    from kobo.workspace import Workspace

    return Workspace(writable_folder())


def _session_in(folder: "Folder", say: Say | None) -> "Session":
    from kobo.session import Session

    return Session(folder, say=say) if say else Session(folder)
