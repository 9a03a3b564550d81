"""`kobo council`, `replay`, `personas`, `enrich` and `spending`."""

from collections.abc import Sequence

import click

from kobo.base.errors import KoboError, unknown_name
from kobo.cli.options import existing_workspace, format_option, workspace_option, writable_workspace
from kobo.cli.output import print_frame, print_record, say
from kobo.cli.scores.credibility import pairs

_member = click.option(
    "--member", "members", multiple=True, metavar="NAME", help="A persona, an analyst, or FILE.py:FUNCTION."
)


@click.command()
@click.argument("text", metavar="QUESTION")
@click.option("--option", "options", multiple=True, metavar="X", help="With none, the members propose them.")
@click.option("--symbol", metavar="S")
@click.option("--horizon-days", type=click.IntRange(min=0), metavar="N", help="Trading days.")
@_member
@click.option(
    "--kind", help="product, technical, marketing, financial, legal or general. It chooses the members."
)
@click.option(
    "--context", multiple=True, metavar="NAME=VALUE", callback=pairs, help="Such as domain=pricing."
)
@click.option("--id", "question", metavar="ID", help="The question's id. By default its text.")
@format_option
@workspace_option
def council(text: str, output_format: str, **asked: object) -> None:
    """Put a question to a council, and print its locked decision. Run again, it resumes or reprints."""
    from kobo.agents.council.convening import convene

    minutes = convene(writable_workspace().session(say), text, **asked)  # type: ignore[arg-type]
    print_record(minutes, output_format)
    if minutes.status == "no_quorum":
        raise KoboError("No decision was recorded. The same command asks again only those who failed.")
    say(f"Recorded as the question {minutes.question!r}.")


@click.command()
@click.argument("more_symbols", nargs=-1, metavar="")
@click.option("--symbol", "symbols", multiple=True, required=True, metavar="S...")
@click.option("--from", "start", required=True, metavar="DATE")
@click.option("--to", "end", required=True, metavar="DATE")
@click.option(
    "--every", type=click.Choice(["day", "week", "month", "quarter"]), default="month", show_default=True
)
@click.option(
    "--horizon-days", type=click.IntRange(0, 25_000), metavar="N", help="By default one step: 1, 5, 21 or 63."
)
@_member
@click.option(
    "--budget", "budget_usd", type=click.FloatRange(min=0), metavar="USD", help="For the whole replay."
)
@format_option
@workspace_option
def replay(
    more_symbols: Sequence[str],
    symbols: Sequence[str],
    start: str,
    end: str,
    every: str,
    horizon_days: int | None,
    members: Sequence[str],
    budget_usd: float | None,
    output_format: str,
) -> None:
    """Have members, by default the rule-based analysts, call past dates with what was known then."""
    import pandas as pd

    from kobo.agents.council import replay as replaying
    from kobo.base.clock import naive_utc, to_utc

    horizon = replaying.STEPS[every][1] if horizon_days is None else horizon_days
    names = list(
        dict.fromkeys(
            each.strip().upper() for given in (*symbols, *more_symbols) for each in given.split(",")
        )
    )
    first, last = naive_utc(to_utc(start)), naive_utc(to_utc(end))
    say(f"Calling every {every}, {horizon} trading days ahead.")
    done = replaying.replay(
        writable_workspace().session(say), names, first, last, every, horizon, members, budget_usd
    )
    print_frame(pd.DataFrame([vars(done)]).drop(columns="stopped"), output_format)
    if done.stopped:
        raise KoboError(done.stopped)
    if not done.calls:
        say("Nothing was called: those dates were replayed already, or have no prices.")
        return
    say(
        "Next: `kobo refresh`, then `kobo report` and `kobo show accuracy_by_context --where "
        "dimension=regime`."
    )


@click.command()
@click.option("--copy", "copied", metavar="NAME", help="Copy a built-in persona into the workspace, to edit.")
@format_option
@workspace_option
def personas(copied: str | None, output_format: str) -> None:
    """List the personas. A YAML file in the workspace's personas/ adds or replaces one."""
    import pandas as pd

    from kobo.agents.personas.loading import BUILT_IN, load_personas

    folder = writable_workspace().session().folder
    if copied:
        sources = {path.stem: path for path in BUILT_IN.glob("*.yaml")}
        if copied not in sources:
            raise unknown_name("built-in persona", copied, sources)
        folder.create().personas.mkdir(exist_ok=True)
        if not (target := folder.personas / f"{copied}.yaml").exists():
            target.write_bytes(sources[copied].read_bytes())
        click.echo(target)
        return
    rows = [
        (name, " ".join(each.all_variants()), " ".join(each.decides), " ".join(each.drafts))
        for name, each in load_personas(folder).items()
    ]
    print_frame(pd.DataFrame(rows, columns=["persona", "variants", "decides", "drafts"]), output_format)


@click.command()
@workspace_option
def enrich() -> None:
    """Have a model add entities, causes, summaries, facts and descriptions of diagrams to memory."""
    from kobo.agents.enrichment import Enricher

    enricher = Enricher(existing_workspace().session(say))
    enricher.run()
    made = ", ".join(f"{count:,} {what}" for what, count in enricher.made.items() if count)
    say(f"{made or 'Nothing new'}, for ${enricher.budget.spent_usd():.3f}.")


@click.command()
@click.option("--run", metavar="RUN", help="Print this run's transcript: each prompt and reply.")
@format_option
@workspace_option
def spending(run: str | None, output_format: str) -> None:
    """What each run's model calls cost, and how much of this month's budget is left."""
    import pandas as pd

    from kobo.llm.budget import month_spending_usd
    from kobo.records.record_types import MODEL_CALL

    session = existing_workspace().session()
    with session.ledger.read() as reader:
        calls = pd.DataFrame(
            reader.current(MODEL_CALL, run and [run]), columns=list(MODEL_CALL.fields)
        ).sort_values("at")
    if run:
        print_frame(
            calls[["at", "step", "model", "status", "cost_usd", "error", "system", "prompt", "reply"]],
            output_format,
        )
    else:
        totals = {name: (name, "sum") for name in ("input_tokens", "output_tokens", "cost_usd")}
        print_frame(
            calls.groupby("run", as_index=False, sort=False).agg(calls=("id", "size"), **totals),
            output_format,
        )
    spent, cap = month_spending_usd(session.ledger), session.settings.models.month_budget_usd
    say(f"This month: ${spent:.2f} of ${cap:.2f}.")


COMMANDS = [council, replay, personas, enrich, spending]
