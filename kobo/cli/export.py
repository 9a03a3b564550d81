"""`kobo export`: writing the fine-tuning datasets."""

from pathlib import Path

import click

from kobo.cli.options import existing_session, format_option, with_tracking, workspace_option
from kobo.cli.output import print_frame, say


@click.command()
@click.argument("target", required=False, type=click.Path(file_okay=False, path_type=Path))
@format_option
@workspace_option
def export(target: Path | None, output_format: str) -> None:
    """Write fine-tuning datasets from reviews and graded calls.

    The datasets go in the workspace's exports/ folder. If you name a TARGET folder they are copied there
    too, where `kobo forget` cannot reach them.

    \b
    Example:
      kobo export datasets/

    See docs/explanations/learning.md.
    """
    from kobo.training.dataset_copies import copy_datasets
    from kobo.training.session_export import export_all

    session = with_tracking(existing_session(say))
    datasets, triggers = export_all(session)
    if target:
        datasets = copy_datasets(session.folder, datasets, target)
        say("`kobo forget` cannot reach this copy.")
    print_frame(datasets, output_format)
    for row in triggers.itertuples():
        say(f"{row.training} training: {row.have} of {row.needed} {row.counts}.")


COMMANDS = [export]
