"""`kobo compare`: which of two agents or variants is better, on the questions that both answered."""

import json
import sys
from dataclasses import asdict, fields, replace
from typing import TYPE_CHECKING

import click

from kobo.cli.options import (
    aimed_at_workspace,
    existing_session,
    format_option,
    parse_context,
    workspace_option,
)
from kobo.cli.output import print_frame, printable, say
from kobo.cli.pipeline import newest_results, no_refresh_option

if TYPE_CHECKING:
    from kobo.serving.comparison.result import Comparison

A_IS_WORSE = 1


@click.command()
@click.argument("a")
@click.argument("b")
@click.option(
    "--context",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parse_context,
    help="Use only the questions with this context or tag, such as domain=law.",
)
@click.option(
    "--fail-if-worse",
    is_flag=True,
    help="Exit with status 1 if A is clearly worse than B. If neither is clearly better, the status is 0.",
)
@click.option(
    "--questions",
    "lists_questions",
    is_flag=True,
    help="List every question on which A and B differ, instead of the summary.",
)
@no_refresh_option
@format_option
@workspace_option
def compare(
    a: str,
    b: str,
    context: dict[str, str],
    fail_if_worse: bool,
    lists_questions: bool,
    no_refresh: bool,
    output_format: str,
) -> None:
    """Test which of two agents, models or prompts is better.

    A and B are compared on the questions that both answered. Each is AGENT or AGENT@VARIANT, where a variant
    is a version of the agent's prompt or model. A positive difference means that A is better. To gate a
    change in CI, name the new version first and add --fail-if-worse.

    \b
    Examples:
      kobo compare planner critic --context domain=law
      kobo compare writer@new writer@old --fail-if-worse

    See docs/explanations/comparing.md.
    """
    from kobo.serving.comparison import comparing

    published = newest_results(existing_session(), may_refresh=not no_refresh)
    found = replace(
        comparing.compare(published, a, b, context), is_provisional=published.snapshot.is_provisional
    )
    if lists_questions:
        _print_questions(found, output_format)
    else:
        _print_comparison(found, context, output_format)
    if not fail_if_worse:
        return
    if found.better == b:
        say(f"Failed: {a} is clearly worse than {b}.")
        sys.exit(A_IS_WORSE)
    say(f"Passed: {a} is {'clearly better' if found.better else 'not clearly worse'} than {b}.")


def _print_comparison(found: "Comparison", context: dict[str, str], output_format: str) -> None:
    import pandas as pd

    from kobo.cli.scores.compare_text import comparison_text

    if output_format == "table":
        click.echo(printable(aimed_at_workspace(comparison_text(found, context))))
    elif output_format == "json":
        click.echo(json.dumps(asdict(found), indent=2, ensure_ascii=False))
    else:
        figures = {name: value for name, value in vars(found).items() if not isinstance(value, list)}
        print_frame(pd.DataFrame([figures]), output_format)
        for note in found.notes:
            say(note)


def _print_questions(found: "Comparison", output_format: str) -> None:
    import pandas as pd

    from kobo.cli.scores.compare_text import questions_table
    from kobo.serving.comparison.result import DifferingQuestion

    if output_format == "table":
        click.echo(printable(f"A: {found.a}\nB: {found.b}\n"))
        click.echo(questions_table(found, found.questions))
    else:
        columns = [each.name for each in fields(DifferingQuestion)]
        print_frame(pd.DataFrame(map(vars, found.questions), columns=columns), output_format)


COMMANDS = [compare]
