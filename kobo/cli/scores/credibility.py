"""`kobo show`, `kobo credibility` and `kobo settings`: reading what the last refresh published."""

import atexit
import gc
import sys
from typing import TYPE_CHECKING

import click

from kobo.base.errors import KoboError, unknown_name
from kobo.base.garbage_collection import collector_paused
from kobo.cli.options import existing_workspace, format_option, workspace_name, workspace_option
from kobo.cli.output import print_frame, printable, say

if TYPE_CHECKING:
    from kobo.scoring.credibility.track_records import Credibility

_ROWS_ON_A_SCREEN = 50


def pairs(_: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    found = {}
    for pair in given:
        name, _sign, value = pair.partition("=")
        if not name.strip() or not value.strip():
            raise click.BadParameter(f"write {pair!r} as {parameter.metavar}")
        found[name.strip()] = value.strip()
    return found


@click.command()
@click.argument("table", required=False)
@click.option("--where", multiple=True, metavar="COLUMN=VALUE", callback=pairs, help="Keep matching rows.")
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    help=f"Rows to print; 0 is all. A table stops at {_ROWS_ON_A_SCREEN} on a terminal, JSON and CSV never.",
)
@format_option
@workspace_option
def show(table: str | None, where: dict[str, str], limit: int | None, output_format: str) -> None:
    """Print a result table, or list them."""
    import pandas as pd

    workspace = existing_workspace()
    if table is None:
        print_frame(pd.DataFrame({"table": workspace.tables()}), output_format)
        return
    frame = workspace.table(table)
    for column, value in where.items():
        if column not in frame:
            raise unknown_name("column", column, frame.columns)
        frame = frame[frame[column].astype(str).str.casefold() == value.casefold()]
    if limit is None and output_format == "table" and sys.stdout.isatty():
        limit = _ROWS_ON_A_SCREEN
    print_frame(frame.head(limit) if limit else frame, output_format)
    if frame.empty:
        say("No rows match." if where else f"{table} has no rows yet. `kobo report` says what is missing.")
    elif limit and len(frame) > limit:
        say(f"The first {limit:,} of {len(frame):,} rows. --limit 0 prints all.")


@click.command()
@click.argument("agent", required=False)
@click.option(
    "--as-of", metavar="DATE", help="Use only what was known by the end of this day, or this moment."
)
@click.option(
    "--context", multiple=True, metavar="NAME=VALUE", callback=pairs, help="Such as domain=SPY, or a tag."
)
@click.option("--method", metavar="METHOD", help="The method of scoring. The default is in the settings.")
@format_option
@workspace_option
def credibility(
    agent: str | None, as_of: str | None, context: dict[str, str], method: str | None, output_format: str
) -> None:
    """The chance that an agent's next call is right, step by step. With no AGENT, everyone's."""
    # Libraries make lasting objects, so searching them for garbage, now or at exit, only takes time.
    atexit.register(gc.freeze)
    with collector_paused():
        from kobo.results.credibility.scorer import Scorer
        from kobo.results.credibility.scores import credibility_frame

        workspace = existing_workspace()
    known = workspace.agents()
    if agent is not None and agent not in known:
        raise unknown_name("agent", agent, known)
    snapshot, moment = workspace.session().results().snapshot, workspace.session().moment(as_of)
    scorer = Scorer.of_snapshot(snapshot, is_for_everyone=not agent)
    scores = [scorer.credibility(name, moment, context, method) for name in ([agent] if agent else known)]
    frame = credibility_frame(scores)
    if output_format != "table":
        steps = {each.agent: each.steps for each in scores}
        print_frame(frame.assign(steps=[steps[name] for name in frame["agent"]]), output_format)
    elif agent:
        click.echo(printable(_explained(scores[0])))
    else:
        print_frame(frame.drop(columns="steps"), output_format)
    if not known:
        say("There are no agents yet. Run `kobo import calls FILE`, then `kobo refresh`.")
    for pair in scorer.unseen(context, [*([agent] if agent else []), *known]):
        say(f"Warning: no graded call has {pair}, so it changes nothing.")
    for each in scores:
        if each.doubtful:
            say(f"Warning: {each.doubtful:,} of {each.agent}'s {each.n:,} grades are doubtful.")


def _explained(found: "Credibility") -> str:
    if found.score is None:
        return f"{found.agent} is unrated: none of its calls had a grade by then."
    lines = [
        f"{found.agent}: {found.score:.4f} ({found.low:.4f} to {found.high:.4f}) by {found.method}",
        f"{found.n:,} graded calls, worth {found.effective_n:,.1f} independent observations",
        "",
    ]
    before = None
    for step, score in found.steps.items():
        change = (
            "" if before is None else f"{score - before:+.4f}" if abs(score - before) >= 5e-5 else "no change"
        )
        lines.append(f"  {step:<10}{score:.4f}  {change}".rstrip())
        before = score
    return "\n".join(lines)


@click.command()
@format_option
@workspace_option
def settings(output_format: str) -> None:
    """Every setting with its value. Change them in the workspace's kobo.toml."""
    import pandas as pd

    from kobo.base.folder import find_folder
    from kobo.ledger.store import has_ledger, open_ledger
    from kobo.serving.settings_in_force import settings_in_force
    from kobo.settings import Settings
    from kobo.settings.workspace import written_settings

    folder = find_folder(workspace_name())
    if workspace_name() and not folder.exists():
        raise KoboError(f"There is no workspace {folder.name!r}.")
    in_force = (
        settings_in_force(folder, open_ledger(folder)) if has_ledger(folder) else written_settings(folder)
    )
    values, defaults = in_force.flattened(), Settings().flattened()
    rows = [(name, value, defaults[name]) for name, value in values.items()]
    frame = pd.DataFrame(rows, columns=["setting", "value", "default"], dtype=object)
    print_frame(frame.map(str) if output_format == "table" else frame, output_format)
    say(f"Change them in {folder.settings_file}. Scores follow at the next refresh.")


COMMANDS = [show, credibility, settings]
