"""`kobo council`: putting one question to a council of agents."""

import click

from kobo.base.errors import KoboError
from kobo.cli.options import format_option, parse_pairs, workspace_option, writable_session
from kobo.cli.output import print_record, say

member_option = click.option(
    "--member", "members", multiple=True, metavar="NAME", help="A persona, an analyst, or FILE.py:FUNCTION."
)


@click.command()
@click.argument("text", metavar="QUESTION")
@click.option("--option", "options", multiple=True, metavar="X", help="With none, the members propose them.")
@click.option("--symbol", metavar="S")
@click.option("--horizon-days", type=click.IntRange(min=0), metavar="N", help="Trading days.")
@member_option
@click.option(
    "--kind",
    help="product, technical, marketing, financial, legal or general, which chooses the members. "
    "Or number, for an estimate and a range.",
)
@click.option("--unit", help="What the number is measured in. It implies --kind number.")
@click.option("--tolerance", metavar="X", help="How near a number counts as right: 2.5, or 5%.")
@click.option(
    "--context", multiple=True, metavar="NAME=VALUE", callback=parse_pairs, help="Such as domain=pricing."
)
@click.option("--id", "question", metavar="ID", help="The question's id. By default its text.")
@click.option("--frugal", is_flag=True, help="Ask the members in the order of `kobo route`, and stop early.")
@format_option
@workspace_option
def council(text: str, output_format: str, **asked: object) -> None:
    """Put a question to a council, and print its locked decision. Run again, it resumes or reprints."""
    from kobo.agents.council.convening import convene

    minutes = convene(writable_session(say), text, **asked)  # type: ignore[arg-type]
    print_record(minutes, output_format)
    if minutes.status == "no_quorum":
        raise KoboError("No decision was recorded. The same command asks again only those who failed.")
    say(f"Recorded as the question {minutes.question!r}.")


COMMANDS = [council]
