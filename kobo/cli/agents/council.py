"""`kobo council`: putting one question to a council of agents."""

import click

from kobo.base.errors import KoboError
from kobo.cli.options import format_option, parse_pairs, workspace_option, writable_session
from kobo.cli.output import print_record, say

member_option = click.option(
    "--member",
    "members",
    multiple=True,
    metavar="NAME",
    help="Who takes part: a persona, a rule-based analyst, or your own FILE.py:FUNCTION. Repeat it for "
    "each member.",
)


@click.command()
@click.argument("text", metavar="QUESTION")
@click.option(
    "--option",
    "options",
    multiple=True,
    metavar="X",
    help="A possible answer. Repeat it for each. With none, the members propose the options.",
)
@click.option("--symbol", metavar="S", help="Ask whether this ticker symbol's price will go up or down.")
@click.option(
    "--horizon-days",
    type=click.IntRange(min=0),
    metavar="N",
    help="With --symbol: how many trading days ahead.",
)
@member_option
@click.option(
    "--kind",
    help="The kind of decision, which chooses the members: product, technical, marketing, financial, "
    "legal or general. The kind number asks for an estimate and a range.",
)
@click.option("--unit", help="What the number is measured in. It implies --kind number.")
@click.option(
    "--tolerance",
    metavar="X",
    help="How far an estimate may miss and still count as right, such as 2.5 or 5%.",
)
@click.option(
    "--context",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parse_pairs,
    help="What the question is about, such as domain=pricing. Weights then reflect that context.",
)
@click.option(
    "--id", "question", metavar="ID", help="The id to record the question under. The default is its text."
)
@click.option(
    "--frugal",
    is_flag=True,
    help="Spend less: ask the members in the order of `kobo route`, and stop once the answer is clear.",
)
@format_option
@workspace_option
def council(text: str, output_format: str, **asked: object) -> None:
    """Have several agents debate a question and vote on it.

    Each member's vote is weighted by its record, and the decision is recorded and printed. Run again, the
    same command resumes the council or reprints its decision. Personas need a language model. The analysts
    who answer a market question need only current prices.

    \b
    Examples:
      kobo council "Which database?" --option Postgres --option SQLite
      kobo council "Where next?" --symbol SPY --horizon-days 21
      kobo council "How many sign-ups in June?" --unit sign-ups

    See docs/explanations/councils.md.
    """
    from kobo.agents.council.convening import convene

    minutes = convene(writable_session(say), text, **asked)  # type: ignore[arg-type]
    print_record(minutes, output_format)
    if minutes.status == "no_quorum":
        raise KoboError("No decision was recorded. The same command asks again only those who failed.")
    say(f"Recorded as the question {minutes.question!r}.")


COMMANDS = [council]
