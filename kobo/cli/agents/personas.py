"""`kobo personas`: listing the personas, and copying one to edit."""

import click

from kobo.cli.options import format_option, workspace_option, writable_folder
from kobo.cli.output import print_frame


@click.command()
@click.option("--copy", "copied", metavar="NAME", help="Copy a built-in persona into the workspace, to edit.")
@format_option
@workspace_option
def personas(copied: str | None, output_format: str) -> None:
    """List the roles that a language model can play.

    Personas, such as pm and critic, sit on councils and draft tasks. A YAML file in the workspace's
    personas/ folder adds a persona, or replaces the built-in one of that name.

    \b
    Examples:
      kobo personas
      kobo personas --copy pm

    See docs/explanations/councils.md.
    """
    import pandas as pd

    from kobo.agents.personas.copying import copy_persona
    from kobo.agents.personas.loading import load_personas

    folder = writable_folder()
    if copied:
        click.echo(copy_persona(folder, copied))
        return
    rows = [
        (name, " ".join(each.all_variants()), " ".join(each.decides), " ".join(each.drafts))
        for name, each in load_personas(folder).items()
    ]
    print_frame(pd.DataFrame(rows, columns=["persona", "variants", "decides", "drafts"]), output_format)


COMMANDS = [personas]
