"""`kobo task`, `review`, `signals`, `serve` and `mcp`."""

import getpass
import json
import os
from typing import TYPE_CHECKING, TextIO

import click

from kobo.base.errors import KoboError, unknown_name
from kobo.cli.options import existing_workspace, format_option, workspace_option, writable_workspace
from kobo.cli.output import print_frame, printable, say

if TYPE_CHECKING:
    from kobo.session import Session


@click.command()
@click.argument("goal")
@click.option(
    "--stakes", type=click.Choice(["low", "medium", "high", "irreversible"]), default="low", help="The least."
)
@click.option("--type", "task_type", metavar="TYPE", help="Such as code or spec. By default the router says.")
@click.option("--queue", "is_queued", is_flag=True, help="Leave it for `kobo up` to run.")
@format_option
@workspace_option
def task(goal: str, stakes: str, task_type: str | None, is_queued: bool, output_format: str) -> None:
    """Plan, draft, criticise and verify a piece of work.

    The same goal again resumes one that was cut short.
    """
    import pandas as pd

    from kobo.agents.tasks.running import read_task, submit, tasks_with
    from kobo.oversight.approvals import advance

    session = writable_workspace().session(say)
    session.gateway("check").require_model()
    with session.ledger.read() as reader:
        unfinished = [each["task"] for each in tasks_with(reader, "queued") if each["goal"] == goal.strip()]
    name = unfinished[0] if unfinished else submit(session.ledger, goal, stakes, task_type)
    if not is_queued:
        advance(session, name)
    with session.ledger.read() as reader:
        fields, work = read_task(reader, name)
    if output_format == "table":
        click.echo(printable(_described(session, "task", name)))
    else:
        print_frame(pd.DataFrame([fields | {"text": work and work.text}]), output_format)
    if fields["status"] in ("waiting", "window"):
        say(f"Settle it with `kobo review {name} --approve`, `--edit` or `--reject`, or in the review app.")


@click.command()
@click.argument("item", required=False)
@click.option("--approve", is_flag=True)
@click.option("--reject", is_flag=True)
@click.option("--edit", is_flag=True, help="Edit the draft in your editor, and approve that.")
@click.option(
    "--text",
    "edited",
    type=click.File(encoding="utf-8"),
    help="Approve this file's text in place of the draft.",
)
@click.option("--choose", metavar="OPTION", help="Settle a split council, or override its decision.")
@click.option(
    "--reason", default="", help="For an override: missed_qualitative_factor, stale_data or flawed_logic."
)
@click.option(
    "--error", "severity", type=click.Choice(["minor", "major", "critical"]), help="One found after approval."
)
@click.option("--as", "reviewer", metavar="NAME", help="By default your login name.")
@format_option
@workspace_option
def review(
    item: str | None,
    approve: bool,
    reject: bool,
    edit: bool,
    edited: TextIO | None,
    choose: str | None,
    reason: str,
    severity: str | None,
    reviewer: str | None,
    output_format: str,
) -> None:
    """List what needs a person. With an ITEM, show it or settle it."""
    import pandas as pd

    from kobo.agents.tasks.running import read_task
    from kobo.agents.tasks.tools import carry_out
    from kobo.oversight import reviews
    from kobo.oversight.queue import waiting_items
    from kobo.records.record_types import ACTION

    session, asked = (
        existing_workspace().session(say),
        sum(map(bool, (approve or edit or edited, reject, choose, severity))),
    )
    if asked > (item is not None) or (reason and not asked):
        raise click.UsageError("Give one ITEM and one verdict.")
    if item is None:
        with session.ledger.read() as reader:
            items = waiting_items(reader)
        print_frame(pd.DataFrame(map(vars, items), columns=["kind", "id", "title", "why"]), output_format)
        say("`kobo review ID` shows one." if items else "Nothing needs you.")
        return
    kind, who = _kind_of(session, item), reviewer or getpass.getuser()
    if not asked:
        click.echo(printable(_described(session, kind, item)))
    elif kind == "council" and (approve or choose):
        say(f"Recorded: {reviews.review_council(session.ledger, item, who, choose, reason)}.")
    elif kind == "write" and (approve or reject):
        if reviews.review_action(session.ledger, item, approve, who) == "approved":
            carry_out(session, item)
        click.echo(printable(_described(session, kind, item)))
        with session.ledger.read() as reader:
            if approve and reader.current(ACTION, [item])[0]["status"] != "done":
                raise KoboError("The write did not succeed.")
    elif kind == "task" and severity:
        reviews.report_error(session.ledger, item, severity, reason)
        say("Recorded.")
    elif kind == "task" and not choose:
        with session.ledger.read() as reader:
            work = read_task(reader, item)[1]
        text = edited.read() if edited else click.edit(work.text) if edit and work else None
        if edit and text is None:
            raise KoboError("The draft was not saved, so nothing was recorded.")
        say(f"Recorded: {reviews.review_task(session.ledger, item, not reject, who, text, reason)}.")
    else:
        raise KoboError(
            "A council takes --approve or --choose, a write --approve or --reject, and a task any "
            "but --choose."
        )


@click.command()
@format_option
@workspace_option
def signals(output_format: str) -> None:
    """Check for signals now, and list those that have not been dismissed."""
    import pandas as pd

    from kobo.oversight.digests import watch
    from kobo.oversight.signals import read_signals

    watch(session := existing_workspace().session(say))
    with session.ledger.read() as reader:
        found = [each for each in read_signals(reader) if not each.get("is_dismissed")]
    print_frame(pd.DataFrame(found, columns=["raised_at", "priority", "kind", "text"]), output_format)


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any other than loopback needs KOBO_TOKEN."
)
@workspace_option
def serve(port: int, host: str) -> None:
    """Serve the review app and the JSON API alone. `kobo up` also runs the sensors."""
    import logging
    import socket

    import uvicorn

    from kobo.base.folder import find_folder
    from kobo.cli.options import workspace_name
    from kobo.settings.workspace import written_settings
    from kobo.web.app import build_app
    from kobo.web.guard import Guard
    from kobo.workspace import Workspace

    folder = find_folder(workspace_name())
    guard = Guard(
        host,
        written_settings(folder).web.allowed_hosts,
        os.environ.get("KOBO_TOKEN", ""),
        os.environ.get("KOBO_API_TOKEN", ""),
    )
    try:
        listening = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise KoboError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port."
        ) from None
    # Every page says how old its scores are.
    logging.getLogger("kobo").setLevel(logging.ERROR)
    app = build_app(Workspace(folder), guard)
    click.echo(f"Review: http://{host}:{port}")
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listening])


@click.command()
@workspace_option
def mcp() -> None:
    """Serve MCP on stdio, for agents that live elsewhere."""
    from kobo.cli.options import workspace_name
    from kobo.mcp.server import build_server
    from kobo.workspace import Workspace

    build_server(Workspace.open(workspace_name())).run()


def _kind_of(session: "Session", item: str) -> str:
    from kobo.records.record_types import ACTION, COUNCIL, TASK

    with session.ledger.read() as reader:
        kinds = {
            name: kind
            for kind, stored in (("council", COUNCIL), ("write", ACTION), ("task", TASK))
            for name in reader.subjects(stored)
        }
    if item not in kinds:
        raise unknown_name("task, write or council", item, kinds)
    return kinds[item]


def _described(session: "Session", kind: str, item: str) -> str:
    from kobo.agents.council.minutes import read_minutes
    from kobo.agents.tasks.running import read_task
    from kobo.records.record_types import ACTION, DRAFT, ERROR

    with session.ledger.read() as reader:
        if kind == "council":
            return "\n".join(map(str, read_minutes(reader, [item])))
        writes = [
            f"Write {each['action']} ({each['status']}): {each['tool']} "
            f"{json.dumps(each['arguments'])} {each.get('result', '')}"
            for each in reader.current(ACTION)
            if item in (each["action"], each["task"])
        ]
        if kind == "write":
            return "\n".join(writes)
        fields, work = read_task(reader, item)
        writes += [
            f"A {each['severity']} error was found later. {each['reason']}"
            for each in reader.current(ERROR, [item])
        ]
        text = next((each.get("final_text") for each in reader.current(DRAFT, [item])), None) or (
            work.text if work else ""
        )
    lines = [f"{item} ({fields['status']}): {fields['goal']}", "", text, ""]
    for part in work.parts if work else []:
        sources = {each.label: each.citation for each in part.evidence}
        lines += [
            f"Verified: {claim.text} ({sources[claim.evidence or '']})" for claim in part.output.verified
        ]
        lines += [f"Assumed: {each}" for each in part.output.assumptions]
    reasons = fields.get("reasons", []) if fields["status"] == "waiting" else []
    return "\n".join([*lines, *(work.problems if work else []), *writes, *reasons]).strip()


COMMANDS = [task, review, signals, serve, mcp]
