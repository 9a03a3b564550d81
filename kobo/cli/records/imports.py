"""`kobo import`: a command for each kind of file, with its flags."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from kobo.base.errors import KoboError
from kobo.cli.options import (
    Command,
    format_option,
    workspace_option,
    writable_folder,
    writable_session,
)
from kobo.cli.output import print_frame, say
from kobo.cli.records.import_docs import import_docs
from kobo.importers.options import UNNAMED_AGENT
from kobo.importers.tools.registry import TOOL_MODULES
from kobo.records.ledger_schema import MARKET_SERIES


def _options(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


_reading = _options(
    click.option("--dry-run", is_flag=True, help="Show how each file is understood, and store nothing."),
    click.option(
        "--map",
        "maps",
        multiple=True,
        metavar="COLUMN=FIELD",
        help="COLUMN may be nested (info.task) or joined (suite+case). COLUMN= leaves one out.",
    ),
    click.option("--set", "sets", multiple=True, metavar="FIELD=VALUE", help="What the file does not say."),
    click.option("--save-mapping", "save_as", metavar="NAME", help="Keep these flags, for the inbox too."),
    click.option("--mapping", "saved_name", metavar="NAME", help="Start from flags that were saved."),
    click.option("--skip-bad-rows", is_flag=True, help="Take the good rows, and keep the rest in a file."),
    click.option("--restore", is_flag=True, help="Let rows bring back values that were corrected since."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates like 03/04/2024."),
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="For numbers like 1,234."),
    click.option("--encoding", metavar="NAME", help="Such as cp1252, for text that is not UTF-8."),
    click.option("--sheet", metavar="NAME", help="The worksheet to read."),
    format_option,
    workspace_option,
)
_paths = click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
_time_zone = click.option("--time-zone", metavar="NAME", help="For times that give none.  [default: UTC]")
_horizon = click.option(
    "--horizon-days", type=int, metavar="N", help="Trading days, for questions with a symbol and no horizon."
)
_resolves_after = click.option(
    "--resolves-after", metavar="1d", help="When an undated outcome or grade was known, from its call."
)
_tag = click.option("--tag", "tags", multiple=True, metavar="COLUMN", help="Keep a column as context.")
_insist = click.option("--insist", is_flag=True, help="Import values that look implausible.")


@click.group("import")
@workspace_option
def import_group() -> None:
    """Add files, or folders of them, to the ledger.

    CSV, TSV, xlsx, JSON, JSON Lines and Parquet are read. One bad row refuses its file, and the same
    rows twice change nothing.
    """


@import_group.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--from",
    "tool",
    type=click.Choice(list(TOOL_MODULES)),
    help="The tool whose log it is. By default the file shows it.",
)
@click.option(
    "--score", "--scorer", "--metric", "score", metavar="NAME", help="Which of a tool's scores is the grade."
)
@click.option("--wide", is_flag=True, help="The file has a column for each agent.")
@click.option(
    "--wide-as",
    type=click.Choice(["correct", "answer", "probability", "estimate"]),
    help="What those columns hold, if it is misread.",
)
@click.option("--max-score", type=float, metavar="N", help="For grades out of 5, 10 or 100.")
@click.option(
    "--blank-answers",
    type=click.Choice(["failed", "abstained"]),
    help="What a row with no answer or grade is.",
)
@click.option(
    "--repeats-are-samples", is_flag=True, help="Average the rows of one question, agent, variant and time."
)
@click.option(
    "--horizon-days",
    "horizons",
    type=int,
    multiple=True,
    metavar="N",
    help="Trading days, where the file has none. For a tool's log, it may be repeated.",
)
@_options(_tag, _resolves_after, _time_zone)
@click.option("--scale", type=click.Choice(["fraction", "percent"]), help="Of confidence and probability.")
@click.option("--regrade", is_flag=True, help="Settle questions with imported grades from stored prices.")
@_reading
def calls(
    paths: Sequence[Path], regrade: bool, tool: str | None, horizons: Sequence[int], **flags: Any
) -> None:
    """Agents' calls, from a table or from another tool's log.

    A table needs question (or symbol and made_at), agent, and one of answer, confidence, probability,
    probabilities, estimate, quantiles (q0.1, q0.5, ...) and correct. It may carry its questions and outcomes.
    """
    if not paths and not regrade:
        raise click.UsageError("Missing argument 'PATHS...'.")
    flags["horizon_days"] = next(iter(horizons), None)
    if regrade:
        _require_prices(flags["dry_run"])
    if paths:
        _import("calls", paths, tool=tool, horizons=horizons, **flags)
    if regrade:
        _regrade(flags["horizon_days"], None if paths else flags["output_format"])


@import_group.command()
@_options(_paths, _tag, _horizon, _time_zone, _reading)
def questions(**flags: Any) -> None:
    """Questions: their text, options, symbol, horizon and context.

    Needs question.
    """
    _import("questions", **flags)


@import_group.command()
@_options(_paths, _tag, _horizon, _resolves_after, _time_zone, _reading)
def decisions(**flags: Any) -> None:
    """What the team did.

    Needs question (or symbol), action and decided_at. May give decided_by, size, weights, risk and pnl.
    """
    _import("decisions", **flags)


@import_group.command()
@_options(_paths, _resolves_after, _time_zone, _reading)
def outcomes(**flags: Any) -> None:
    """What turned out true.

    Needs question, and outcome or pnl. Without resolved_at, an outcome is known from its import.
    """
    _import("outcomes", **flags)


@import_group.command()
@click.option(
    "--agent", default=UNNAMED_AGENT, metavar="NAME", help="For revisions or preferences that name none."
)
@_options(_paths, _time_zone, _reading)
def reviews(**flags: Any) -> None:
    """People's verdicts on calls and drafts.

    Needs question or task, agent, verdict and reviewed_at. Or revisions (prompt, response, revised), or
    preferences (prompt, chosen, rejected; or input, output_1, output_2, label).
    """
    _import("reviews", **flags)


@import_group.command()
@click.option("--series", type=click.Choice(MARKET_SERIES), help="By default the file's columns or name say.")
@click.option("--frequency", type=click.Choice(["daily", "monthly"]), help="Of fed_funds, if it is misread.")
@_options(_paths, _insist, _reading)
def market(**flags: Any) -> None:
    """A series behind the regimes, as downloaded from FRED, Cboe, Nasdaq, Yahoo or Stooq."""
    _import("market", **flags)


@import_group.command()
@click.option("--symbol", metavar="S", help="By default it comes from a column, or else the file's name.")
@_options(_paths, _insist, _reading)
def prices(**flags: Any) -> None:
    """Daily prices, which settle market questions."""
    _import("prices", **flags)


def _import(kind: str, paths: Sequence[Path], output_format: str, **flags: Any) -> None:
    from kobo.cli.records.import_flags import import_files

    import_files(kind, paths, output_format, **flags)


def _require_prices(is_dry_run: bool) -> None:
    from kobo.importers.many_files import require_prices

    if is_dry_run:
        raise KoboError("--regrade has no dry run. `kobo undo` takes a regrade back.")
    require_prices(writable_folder())


def _regrade(horizon_days: int | None, output_format: str | None) -> None:
    import pandas as pd

    from kobo.cli.records.import_output import after_storing
    from kobo.importers.regrading import regrade

    session = writable_session()
    result = regrade(session.ledger, horizon_days)
    if output_format in ("json", "csv"):
        print_frame(pd.DataFrame([vars(result) | {"skipped": result.skipped.total()}]), output_format)
    say(result.summary)
    if result.entry_id:
        say(after_storing(session.folder, [result.entry_id]))


import_group.add_command(import_docs)
COMMANDS: list[click.Command] = [import_group]
