"""A stand-in for a language model, so that docs/guides/review-drafts.md can be followed with no key.

It answers OpenAI's chat API on a free port of this machine. It understands nothing: each draft is one of the
texts below, chosen by a word in the task, and it agrees with every check that KOBO asks it to make.

    python examples/stand_in_model.py WORKSPACE_FOLDER

That writes the workspace's kobo.toml, which names the port, and serves until Ctrl-C.
"""

import argparse
import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

FIRST_LINE = "# Written by stand_in_model.py."
SETTINGS = """\
[models]
openai_url = "http://127.0.0.1:{port}/v1"
openai_model = "stand-in"
prices = {{ stand-in = [0, 0] }}

[memory]
embeddings = "none"  # search by keywords, so that no embedding model is downloaded
"""
# By the first of these words that is in the task: the draft, and what it assumes.
DRAFTS = {
    "shorter": ("New: CSV export, with up to 50,000 rows in a file.", []),
    "release note": ("You can now export any report as CSV, with up to 50,000 rows in a file.", []),
    "help text": ("Choose Export to save this report as a CSV file.", ["The button is named Export."]),
    "announcement": ("Export everything, with no limits!", ["The row limit will be lifted."]),
}
NO_DRAFT: tuple[str, list[str]] = ("The stand-in has no draft for this task.", [])
EMPTY_VALUES = {"array": [], "boolean": False, "number": 0.5, "string": ""}


def draft(task: str, evidence: list[dict[str, str]]) -> dict[str, Any]:
    """A prepared draft. If it gives the row limit, it cites the team's note on that."""
    text, assumptions = next((each for word, each in DRAFTS.items() if word in task.lower()), NO_DRAFT)
    quote = "limited to 50,000 rows"
    claims = [
        {"text": "A file holds up to 50,000 rows.", "evidence": passage["id"], "quote": quote}
        for passage in evidence
        if quote in passage["text"] and "50,000" in text
    ]
    return {"answer": text, "claims": claims, "assumptions": assumptions, "confidence": 0.9}


def reply(given: dict[str, Any], fields: dict[str, Any]) -> dict[str, Any]:
    """The JSON object that KOBO asked for. Its `fields` show which step of a task is asking."""
    if "answer" in fields:
        return draft(given.get("task", ""), given.get("evidence", []))
    if "supported" in fields:
        return {"supported": [True] * len(given["pairs"])}
    if "text" in fields:
        return {"text": given["text"]}
    if "task_type" in fields:
        types = fields["task_type"].get("enum", ["general"])
        return {"task_type": "general" if "general" in types else types[0], "complexity": 0.5}
    return {name: EMPTY_VALUES.get(field.get("type")) for name, field in fields.items()}


class ChatHandler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        given = json.loads(request["messages"][-1]["content"])
        fields = request["response_format"]["json_schema"]["schema"]["properties"]
        choice = {"message": {"content": json.dumps(reply(given, fields))}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve prepared drafts to a practice workspace.")
    parser.add_argument("workspace_folder", type=Path)
    settings_file = parser.parse_args().workspace_folder / "kobo.toml"
    if settings_file.exists() and not settings_file.read_text(encoding="utf-8").startswith(FIRST_LINE):
        parser.error(f"{settings_file} holds other settings. Name a new folder.")
    with ThreadingHTTPServer(("127.0.0.1", 0), ChatHandler) as server, suppress(KeyboardInterrupt):
        settings = SETTINGS.format(port=server.server_port)
        settings_file.parent.mkdir(parents=True, exist_ok=True)
        settings_file.write_text(f"{FIRST_LINE}\n{settings}", encoding="utf-8")
        print(f"Wrote {settings_file}:\n\n{settings}\nServing until Ctrl-C.", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
