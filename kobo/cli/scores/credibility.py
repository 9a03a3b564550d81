"""`kobo credibility`: the chance that an agent's next call is right."""

import atexit
import gc
from typing import TYPE_CHECKING

import click

from kobo.base.errors import unknown_name
from kobo.base.garbage_collection import collector_paused
from kobo.cli.options import as_of_option, existing_session, format_option, parse_pairs, workspace_option
from kobo.cli.output import print_frame, printable, say
from kobo.cli.pipeline import newest_results

if TYPE_CHECKING:
    from kobo.scoring.credibility.track_records import Credibility


@click.command()
@click.argument("agent", required=False)
@as_of_option
@click.option(
    "--context",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parse_pairs,
    help="Score a call with this context or tag, such as domain=law.",
)
@click.option(
    "--method",
    metavar="METHOD",
    help="adaptive, multi_factor or simple. The default is the setting credibility.method.",
)
@click.option(
    "--horizon-days",
    type=float,
    metavar="DAYS",
    help="Give the outlook: the expected accuracy over this many days, rather than on the next call.",
)
@format_option
@workspace_option
def credibility(
    agent: str | None,
    as_of: str | None,
    context: dict[str, str],
    method: str | None,
    horizon_days: float | None,
    output_format: str,
) -> None:
    """Estimate the chance that an agent's next call is right.

    With no AGENT this lists every agent's score and its interval. With an AGENT it shows each step behind
    the score.

    \b
    Examples:
      kobo credibility
      kobo credibility critic --context domain=law --as-of 2025-06-30
      kobo credibility critic --horizon-days 182

    See docs/explanations/credibility.md and docs/explanations/backtests.md.
    """
    # Libraries make lasting objects, so searching them for garbage, now or at exit, only takes time.
    atexit.register(gc.freeze)
    with collector_paused():
        from kobo.results.credibility.scores import credibility_frame
        from kobo.serving.published import agents_in
        from kobo.serving.stored_scores import stored_scores

        session = existing_session()
    published = newest_results(session, may_refresh=False)
    known = sorted(agents_in(published))
    if agent is not None and agent not in known:
        raise unknown_name("agent", agent, known)
    moment = session.moment(as_of)
    scorer, asked = published.scorer, [agent] if agent else known
    is_plain = not (agent or context) and horizon_days is None
    scores = (is_plain and stored_scores(published, moment, method)) or [
        published.outlooks.credibility(name, moment, context, method, horizon_days) for name in asked
    ]
    frame = credibility_frame(scores)
    if output_format != "table":
        steps = {each.agent: each.steps for each in scores}
        print_frame(frame.assign(steps=[steps[name] for name in frame["agent"]]), output_format)
    elif agent:
        click.echo(printable(_step_by_step(scores[0])))
    else:
        print_frame(frame.drop(columns="steps"), output_format)
    if horizon_days and any(each.n for each in scores):
        say(
            f"A score is the expected accuracy over the next {horizon_days:g} days, "
            "and its interval is where that accuracy is likely to fall."
        )
    if not known:
        say("There are no agents yet. Run `kobo import calls FILE`.")
    for pair in scorer.unseen(context, [*([agent] if agent else []), *known]):
        say(f"Warning: no graded call has {pair}, so it changes nothing.")
    for each in scores:
        if each.doubtful:
            say(f"Warning: {each.doubtful:,} of {each.agent}'s {each.n:,} grades are doubtful.")


def _step_by_step(found: "Credibility") -> str:
    if found.score is None:
        return f"{found.agent} is unrated: none of its calls had a grade by then."
    lines = [
        f"{found.agent}: {found.score:.4f} ({found.low:.4f} to {found.high:.4f}) by {found.method}",
        f"{found.n:,} graded calls, worth {found.effective_n:,.1f} independent observations",
        "",
    ]
    before = None
    for step, score in found.steps.items():
        change = (
            "" if before is None else f"{score - before:+.4f}" if abs(score - before) >= 5e-5 else "no change"
        )
        lines.append(f"  {step:<10}{score:.4f}  {change}".rstrip())
        before = score
    return "\n".join(lines)


COMMANDS = [credibility]
