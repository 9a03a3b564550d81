"""`kobo enrich`: having a model add to memory."""

import click

from kobo.cli.options import existing_session, workspace_option
from kobo.cli.output import say


@click.command()
@workspace_option
def enrich() -> None:
    """Have a language model add summaries and links to memory.

    The model adds entities, causes, summaries, facts and descriptions of diagrams. You pay only for what is
    new since the last time.

    \b
    Example:
      kobo enrich

    See docs/reference/models.md.
    """
    from kobo.agents.enrichment import Enricher

    enricher = Enricher(existing_session(say))
    enricher.run()
    made = ", ".join(f"{count:,} {what}" for what, count in enricher.made.items() if count)
    say(f"{made or 'Nothing new'}, for ${enricher.budget.spent_usd():.3f}.")


COMMANDS = [enrich]
