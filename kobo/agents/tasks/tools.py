"""Executing agents' tool calls. Permissions come only from the settings, so no prompt can change them."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from kobo.agents.tasks.mcp_client import ToolFailed, call_tool, list_tools
from kobo.agents.tasks.sandbox import NoSandbox, run_code
from kobo.base.clock import stamp
from kobo.ledger.audit_chain import encode
from kobo.ledger.leases import LeaseHeld, lease
from kobo.records.ledger_schema import ACTION, TOOL_USE
from kobo.session import Session

RUN_CODE = "run_code"


@dataclass
class ToolExecutor:
    """Runs one task's tool calls: reads run at once, and writes are stored to wait for approval."""

    session: Session
    task: str

    def __post_init__(self) -> None:
        self._listed = cache(self._list)

    def offered(self, agent: str) -> list[dict[str, Any]]:
        """Return the tools that this agent may call. A server that does not start offers none."""
        tools: list[dict[str, Any]] = []
        for name, server in self.session.settings.tools.servers.items():
            if allowed := {tool for tool, roles in (server.reads | server.writes).items() if agent in roles}:
                tools += [
                    {
                        "tool": f"{name}.{each.name}",
                        "description": each.description,
                        "arguments": each.input_schema,
                    }
                    for each in self._listed(name)
                    if each.name in allowed
                ]
        if agent in self.session.settings.tools.code_roles:
            tools.append(
                {
                    "tool": RUN_CODE,
                    "description": "Runs Python, with no network.",
                    "arguments": {"code": "text"},
                }
            )
        return tools

    def execute(self, agent: str, tool: str, arguments: dict[str, Any], cites: list[str]) -> tuple[str, str]:
        """Handle and record a call. Return its status (done, proposed, refused or failed) and its result."""
        status, said = self._attempt(agent, tool, arguments, cites)
        with self.session.ledger.write("tool_refused" if status == "refused" else "tool_use") as writer:
            use = {
                "task": self.task,
                "at": stamp(writer.now),
                "agent": agent,
                "tool": tool,
                "arguments": arguments,
            }
            writer.append(TOOL_USE, [use | {"status": status, "result": said, "cites": cites}])
        return status, said

    def _attempt(self, agent: str, tool: str, arguments: dict[str, Any], cites: list[str]) -> tuple[str, str]:
        settings, (name, _, own_name) = self.session.settings.tools, tool.partition(".")
        server = settings.servers.get(name)
        try:
            if tool == RUN_CODE and agent in settings.code_roles:
                return "done", run_code(str(arguments.get("code", "")))
            if server and agent in server.writes.get(own_name, ()):
                self._propose(agent, tool, arguments, cites)
                return "proposed", f"{tool} has not run. It waits for a person's approval."
            if server and own_name not in server.writes and agent in server.reads.get(own_name, ()):
                return "done", call_tool(server, own_name, arguments)
        except NoSandbox as error:
            return "refused", str(error)
        except ToolFailed as error:
            return "failed", str(error)
        return "refused", f"{agent} may not use {tool}."

    def _propose(self, agent: str, tool: str, arguments: dict[str, Any], cites: list[str]) -> None:
        # The id is the hash of the exact call, so an approval can fit no other.
        action = hashlib.sha256(encode([self.task, tool, arguments]).encode()).hexdigest()[:20]
        with self.session.ledger.write("action") as writer:
            if not writer.current(ACTION, [action]):
                fields = {
                    "action": action,
                    "task": self.task,
                    "agent": agent,
                    "tool": tool,
                    "arguments": arguments,
                }
                writer.append(
                    ACTION, [fields | {"status": "proposed", "at": stamp(writer.now), "cites": cites}]
                )

    def _list(self, name: str) -> list[Any]:
        try:
            return list_tools(self.session.settings.tools.servers[name])
        except ToolFailed as error:
            self.session.say(f"The tool server {name!r} offers no tools. {error}")
            return []


def carry_out(session: Session, action: str) -> None:
    """Run an approved write at most once. One that was interrupted is marked for a person to check."""

    def mark(status: str, result: str = "") -> None:
        with session.ledger.write("action") as writer:
            writer.append(ACTION, [{"action": action, "status": status, "result": result}], can_restore=True)

    with suppress(LeaseHeld), lease(session.ledger, f"action:{action}"):
        with session.ledger.read() as reader:
            (fields,) = reader.current(ACTION, [action])
        if fields["status"] == "started":
            mark("unknown", "The process ended in mid-write.")
        if fields["status"] != "approved":
            return
        name, _, tool = fields["tool"].partition(".")
        server = session.settings.tools.servers.get(name)
        if server is None or fields["agent"] not in server.writes.get(tool, ()):
            return mark(
                "failed", f"It was not run: tools.servers.{name}.writes in kobo.toml does not allow it."
            )
        try:
            mark("done", call_tool(server, tool, fields["arguments"], lambda: mark("started")))
        except ToolFailed as error:
            mark("unknown" if error.may_have_run else "failed", str(error))


def read_arguments(text: str) -> dict[str, Any] | None:
    """Parse a tool call's arguments, or return None if they are not a JSON object that can be stored."""
    with suppress(ValueError, RecursionError):
        arguments = json.loads(text or "{}")
        encode(arguments).encode()
        return arguments if isinstance(arguments, dict) else None
    return None
