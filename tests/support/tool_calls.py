"""Giving an office a real tool server, and making its model call a tool."""

import json
import sys
from pathlib import Path


def with_tools(office, tmp_path, *more):
    command = json.dumps(
        [
            sys.executable,
            str(Path(__file__).with_name("tool_server.py")),
            str(tmp_path / "posted"),
        ]
    )
    allowed = 'env = ["NOTES_KEY"], reads = { look = ["pm"] }, writes = { post = ["pm"] }'
    office.configure(f"tools.servers.notes = {{ command = {command}, {allowed} }}", *more)
    return tmp_path / "posted"


def calling(tool, **arguments):
    calls = [{"tool": tool, "arguments_json": json.dumps(arguments)}]
    return lambda asked: {
        "calls": [] if any(each["id"][0] == "T" for each in asked.given.get("evidence", [])) else calls
    }
