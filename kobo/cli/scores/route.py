"""`kobo route`: whom to ask, in what order, and at what cost."""

import textwrap
from typing import TYPE_CHECKING

import click

from kobo.cli.options import existing_session, format_option, parse_context, workspace_option
from kobo.cli.output import as_table, print_frame, printable, say
from kobo.cli.pipeline import newest_results

if TYPE_CHECKING:
    from kobo.serving.route_plans import Plan

_WIDTH = 100
_KEY = {
    "accuracy": "accuracy is estimated on the questions that agents shared, and a failure counts as wrong.",
    "cost": "cost is for one question. An agent with none on record counts as the dearest.",
    "reached": "reached is the share of past questions that got as far as that turn.",
}


@click.command()
@click.option(
    "--context",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parse_context,
    help="Give the order for questions with this context or tag, such as domain=law.",
)
@format_option
@workspace_option
def route(context: dict[str, str], output_format: str) -> None:
    """Say which agents to ask first, and when to stop asking.

    Most questions do not need every agent. This prints the order in which to ask them, with the accuracy and
    the cost to expect.

    \b
    Examples:
      kobo route
      kobo route --context domain=law

    See docs/explanations/routing.md.
    """
    import pandas as pd

    from kobo.serving.route_plans import plans_for, unseen_labels

    published = newest_results(existing_session(), may_refresh=False)
    plans = plans_for(published, context)
    for label in unseen_labels(published, context):
        say(f"No agents have been compared on {label}, so it changes nothing.")
    if output_format == "table":
        click.echo("\n\n".join(_in_words(plan, len(plans) > 1) for plan in plans))
    else:
        print_frame(pd.concat([plan.rows() for plan in plans], ignore_index=True), output_format)


def _in_words(plan: "Plan", is_one_of_many: bool) -> str:
    from kobo.results.routing.savings import dollars

    turns = plan.turns
    shown = turns[["turn", "agent"]].assign(
        accuracy=turns["accuracy"].map("{:.0%}".format, na_action="ignore"),
        questions=turns["questions"],
        cost=turns["cost_usd"].map(dollars, na_action="ignore"),
        reached=turns["share_reached"].map("{:.0%}".format, na_action="ignore"),
        note=turns["is_clearly_worse"].map({} if plan.has_answers else {True: "clearly worse"}),
    )
    shown = shown.dropna(axis="columns", how="all")
    key = " ".join(words for column, words in _KEY.items() if column in shown)
    advice = f"{plan.team}: {plan.advice}" if is_one_of_many else plan.advice
    before, *after = (
        textwrap.fill(printable(each), _WIDTH, break_on_hyphens=False)
        for each in (advice, plan.outlook, key)
        if each
    )
    return "\n\n".join([before, as_table(shown), *after])


COMMANDS = [route]
