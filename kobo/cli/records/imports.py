"""`kobo import`: a command for each kind of file, with its flags."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from kobo.base.errors import KoboError
from kobo.cli.help_sections import SectionedGroup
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
    click.option(
        "--dry-run", is_flag=True, help="Show how each file's columns are understood, and store nothing."
    ),
    click.option(
        "--map",
        "maps",
        multiple=True,
        metavar="COLUMN=FIELD",
        help="Read a column as one of KOBO's fields, as in bot=agent. COLUMN may be nested (info.task) or "
        "joined (suite+case). COLUMN= leaves the column out.",
    ),
    click.option(
        "--set",
        "sets",
        multiple=True,
        metavar="FIELD=VALUE",
        help="Give every row a value that the file lacks, as in agent=planner.",
    ),
    click.option(
        "--save-mapping",
        "save_as",
        metavar="NAME",
        help="Save these flags under a name, for --mapping and for files dropped in the inbox.",
    ),
    click.option(
        "--mapping",
        "saved_name",
        metavar="NAME",
        help="Start from the flags that --save-mapping saved under this name.",
    ),
    click.option(
        "--skip-bad-rows",
        is_flag=True,
        help="Import the good rows, and write the bad ones to a file in the workspace.",
    ),
    click.option(
        "--restore",
        is_flag=True,
        help="Let the file's rows bring back values that have been corrected since.",
    ),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy"]),
        help="Whether the day or the month comes first in dates like 03/04/2024.",
    ),
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        help="Which mark is the decimal one in numbers like 1,234.",
    ),
    click.option(
        "--encoding", metavar="NAME", help="The text's encoding if it is not UTF-8, such as cp1252."
    ),
    click.option("--sheet", metavar="NAME", help="The worksheet to read."),
    format_option,
    workspace_option,
)
_paths = click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
_time_zone = click.option(
    "--time-zone",
    metavar="NAME",
    help="The zone of times that name none, such as Europe/London. The default is UTC.",
)
_horizon = click.option(
    "--horizon-days",
    type=int,
    metavar="N",
    help="How many trading days ahead a market question looks, if the file does not say.",
)
_resolves_after = click.option(
    "--resolves-after",
    metavar="1d",
    help="How long after its call an outcome or grade became known, if the file gives no date for it.",
)
_tag = click.option(
    "--tag",
    "tags",
    multiple=True,
    metavar="COLUMN",
    help="Keep this column as context, so that --context can select by it later.",
)
_insist = click.option("--insist", is_flag=True, help="Import values even if they look implausible.")


@click.group("import", cls=SectionedGroup)
@workspace_option
def import_group() -> None:
    """Load an eval log, a table of calls or other records.

    Each subcommand takes files or folders, and most people need only `kobo import calls`. Tables may be CSV,
    TSV, xlsx, JSON, JSON Lines or Parquet. A file with a bad row is refused whole, importing the same rows
    twice changes nothing, and `kobo undo` takes an import back.

    \b
    Example:
      kobo import calls results.csv

    See docs/reference/importing.md.
    """


@import_group.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--from",
    "tool",
    type=click.Choice(list(TOOL_MODULES)),
    help="The tool that wrote the log. By default KOBO recognises it from the file.",
)
@click.option(
    "--score",
    "--scorer",
    "--metric",
    "score",
    metavar="NAME",
    help="Which score to use as the grade, if a tool's log has several.",
)
@click.option("--wide", is_flag=True, help="Read a table that has a column for each agent.")
@click.option(
    "--wide-as",
    type=click.Choice(["correct", "answer", "probability", "estimate"]),
    help="What the agents' columns hold, if --wide guesses wrongly.",
)
@click.option(
    "--max-score", type=float, metavar="N", help="The top of the scale, for grades out of 5, 10 or 100."
)
@click.option(
    "--blank-answers",
    type=click.Choice(["failed", "abstained"]),
    help="How to count a row that has no answer and no grade.",
)
@click.option(
    "--repeats-are-samples",
    is_flag=True,
    help="Treat rows with the same question, agent, variant and time as repeated tries, and average them.",
)
@click.option(
    "--horizon-days",
    "horizons",
    type=int,
    multiple=True,
    metavar="N",
    help="How many trading days ahead a market call looks, if the file does not say. "
    "For a tool's log, repeat it to grade each call at several horizons.",
)
@_options(_tag, _resolves_after, _time_zone)
@click.option(
    "--scale",
    type=click.Choice(["fraction", "percent"]),
    help="Whether confidence and probability run from 0 to 1 or from 0 to 100.",
)
@click.option(
    "--regrade",
    is_flag=True,
    help="Grade market questions from stored prices, in place of their imported grades.",
)
@_reading
def calls(
    paths: Sequence[Path], regrade: bool, tool: str | None, horizons: Sequence[int], **flags: Any
) -> None:
    """Agents' answers, from a table or another tool's log.

    A call is one agent's answer to one question. KOBO recognises the logs of the tools listed under --from.

    A table needs the columns question (or symbol and made_at) and agent. It also needs one of answer,
    confidence, probability, probabilities, estimate, quantiles (q0.1, q0.5, and so on) and correct. The same
    table may hold the questions' details and outcomes.

    \b
    Examples:
      kobo import calls logs/
      kobo import calls results.csv --dry-run
      kobo import calls runs.csv --map case=question --set agent=planner

    See docs/reference/importing.md and docs/reference/tool-logs.md.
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
    """Questions, with their text, options and context.

    The table needs the column question, which holds each question's id. It may also give text, options,
    symbol, horizon_days and context such as domain.

    \b
    Example:
      kobo import questions questions.csv --tag language
    """
    _import("questions", **flags)


@import_group.command()
@_options(_paths, _tag, _horizon, _resolves_after, _time_zone, _reading)
def decisions(**flags: Any) -> None:
    """What the team did about each question.

    The table needs the columns question (or symbol), action and decided_at. It may also give decided_by,
    size, weights, risk and pnl (the profit or loss).

    \b
    Example:
      kobo import decisions trades.csv --horizon-days 5
    """
    _import("decisions", **flags)


@import_group.command()
@_options(_paths, _resolves_after, _time_zone, _reading)
def outcomes(**flags: Any) -> None:
    """What turned out to be true, which grades the calls.

    The table needs the column question, and either outcome or pnl (the profit or loss). Without a
    resolved_at column, an outcome counts as known from the time of its import.

    \b
    Example:
      kobo import outcomes answers.csv --map truth=outcome
    """
    _import("outcomes", **flags)


@import_group.command()
@click.option(
    "--agent",
    default=UNNAMED_AGENT,
    metavar="NAME",
    help="The agent's name, for revisions or preferences that name none.",
)
@_options(_paths, _time_zone, _reading)
def reviews(**flags: Any) -> None:
    """People's verdicts on calls and drafts.

    The table needs the columns question (or task), agent, verdict and reviewed_at. KOBO also reads tables of
    revisions (prompt, response, revised) and of preferences (prompt, chosen, rejected; or input, output_1,
    output_2, label).

    \b
    Examples:
      kobo import reviews reviews.csv
      kobo import reviews preferences.jsonl --agent writer
    """
    _import("reviews", **flags)


@import_group.command()
@click.option(
    "--series",
    type=click.Choice(MARKET_SERIES),
    help="Which series the file holds. By default its columns or its name tell.",
)
@click.option(
    "--frequency",
    type=click.Choice(["daily", "monthly"]),
    help="How often the fed_funds rate is given, if KOBO guesses wrongly.",
)
@_options(_paths, _insist, _reading)
def market(**flags: Any) -> None:
    """The S&P 500, the VIX or the Fed Funds rate.

    These three series give each trading day its market regime, such as high_volatility. Files are read as
    downloaded from FRED, Cboe, Nasdaq, Yahoo or Stooq.

    \b
    Example:
      kobo import market VIXCLS.csv --series vix
    """
    _import("market", **flags)


@import_group.command()
@click.option(
    "--symbol",
    metavar="S",
    help="The ticker symbol. By default it comes from a column, or else from the file's name.",
)
@_options(_paths, _insist, _reading)
def prices(**flags: Any) -> None:
    """Daily prices, which grade calls on a ticker symbol.

    Files are read as downloaded from Nasdaq, Yahoo, yfinance or Stooq.

    \b
    Examples:
      kobo import prices prices/
      kobo import prices download.csv --symbol SPY
    """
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
