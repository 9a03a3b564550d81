"""`kobo train`: training a LoRA adapter on the reviews."""

import sys
from pathlib import Path

import click

from kobo.cli.options import existing_session, format_option, with_tracking, workspace_option
from kobo.cli.output import print_frame, say


@click.command()
@click.option("--model", "base", required=True, help="A chat model's Hugging Face name, or its folder.")
@click.option(
    "--steps",
    type=click.IntRange(min=1),
    default=200,
    show_default=True,
    help="How many steps of SFT to run, and then of DPO.",
)
@click.option(
    "--learning-rate",
    type=click.FloatRange(min=0, min_open=True),
    default=2e-4,
    show_default=True,
    help="The optimiser's learning rate.",
)
@click.option(
    "--held-out",
    type=click.IntRange(min=5),
    default=60,
    show_default=True,
    help="How many rows of each dataset to test on.",
)
@click.option(
    "--adapter",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Test the adapter in this folder instead of training a new one.",
)
@format_option
@workspace_option
def train(
    base: str, steps: int, learning_rate: float, held_out: int, adapter: Path | None, output_format: str
) -> None:
    """Fine-tune a local model on people's reviews.

    This trains a LoRA adapter, first on approved drafts (SFT) and then on preferred against rejected drafts
    (DPO). If the adapter passes its tests, it becomes the model that rewords drafts (tier T4). Otherwise the
    exit status is 1. Training needs the extra `train`.

    \b
    Example:
      kobo train --model HuggingFaceTB/SmolLM2-135M-Instruct --steps 8

    See docs/explanations/learning.md.
    """
    from contextlib import redirect_stdout

    import pandas as pd

    from kobo.training.adapters import train_and_gate

    # The trainers print their progress.
    with redirect_stdout(sys.stderr):
        trial = train_and_gate(
            with_tracking(existing_session(say)), base, steps, learning_rate, held_out, adapter
        )
    print_frame(
        pd.DataFrame({"before": trial.before, "after": trial.after}).reset_index(names="figure"),
        output_format,
    )
    if trial.failures:
        say(f"Version {trial.version} is refused: {'; '.join(trial.failures)}.")
        sys.exit(1)
    say(f"Version {trial.version} passed, and serves tier T4. `kobo rollback adapter` takes it back.")


COMMANDS = [train]
