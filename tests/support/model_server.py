"""A stand-in for Claude's and OpenAI's APIs on loopback, which the real SDKs talk to."""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from model_service_rules import refusal_of


@dataclass
class Asked:
    path: str
    body: dict
    system: str
    given: dict
    schema: dict

    @property
    def fields(self):
        return self.schema["properties"]

    @property
    def is_position(self):
        return "checks" in self.fields and "steelman" not in self.fields


@dataclass
class Raw:
    """A reply that is not the usual JSON object."""

    text: str = ""
    status: int = 200
    stop: str = "end_turn"
    headers: dict = field(default_factory=dict)
    # The error object of a status other than 200.
    error: dict | None = None
    stop_details: dict | None = None
    usage: dict = field(default_factory=dict)


def plausible(schema, root=None):
    """The first choice, and otherwise the least that fits."""
    root = root or schema
    if "$ref" in schema:
        return plausible(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "enum" in schema or "anyOf" in schema:
        return schema["enum"][0] if "enum" in schema else plausible(schema["anyOf"][0], root)
    if schema["type"] == "object":
        return {name: plausible(each, root) for name, each in schema["properties"].items()}
    return {"array": [], "boolean": False, "number": 0.9, "integer": 1, "string": "Some words."}[
        schema["type"]
    ]


class ModelServer(ThreadingHTTPServer):
    """`script(asked)` gives fields to change in the plausible reply, a `Raw`, or None.

    It is not asked about a request that the real service would refuse.
    """

    request_queue_size = 128

    def __init__(self, script=lambda asked: None, seconds=0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.seconds, self.requests = script, seconds, []
        # What the model spends on thinking before it replies.
        self.thinking_tokens = 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_claude, content = self.path.endswith("/messages"), body["messages"][-1]["content"]
        prompt = (
            content if isinstance(content, str) else next(each["text"] for each in content if "text" in each)
        )
        system = body["system"][0]["text"] if is_claude else body["messages"][0]["content"]
        schema = body["output_config"]["format"] if is_claude else body["response_format"]["json_schema"]
        asked = Asked(self.path, body, system, json.loads(prompt), schema["schema"])
        self.server.requests.append(asked)
        time.sleep(self.server.seconds)
        said = self._as_the_service_would(asked, is_claude) or self.server.script(asked)
        if not isinstance(said, Raw):
            usual = plausible(asked.schema) | (
                {"supported": [True] * len(asked.given["pairs"])} if "pairs" in asked.given else {}
            )
            said = Raw(json.dumps(usual | (said or {})))
        if said.status != 200:
            # Real messages can quote the key and the prompt.
            key = self.headers.get("x-api-key") or self.headers.get("authorization")
            error = {"type": "error", "message": "Bad."} | (said.error or {})
            reply = {"type": "error", "error": error | {"message": f"{error['message']} {key} {prompt[:40]}"}}
        elif is_claude:
            thinking = {"type": "thinking", "thinking": '{"answer": "A draft."}', "signature": ""}
            reply = {
                "type": "message",
                "content": [thinking, {"type": "text", "text": said.text}],
                "stop_reason": said.stop,
                "stop_details": said.stop_details,
                "usage": {"input_tokens": 1000, "output_tokens": 200} | said.usage,
            }
        else:
            stops = {"end_turn": "stop", "max_tokens": "length", "refusal": "content_filter"}
            choice = {
                "message": {"content": said.text},
                "finish_reason": stops.get(said.stop, said.stop),
                "logprobs": {"content": [{"logprob": -0.1}]} if body.get("logprobs") else None,
            }
            usage = {"prompt_tokens": 1000, "completion_tokens": 200} | said.usage
            reply = {"choices": [choice], "usage": usage}
        with suppress(OSError):
            self.send_response(said.status)
            for name, value in (said.headers | {"Content-Type": "application/json"}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    def _as_the_service_would(self, asked, is_claude):
        body = asked.body
        if refusal := refusal_of(body, is_claude):
            return Raw(status=refusal[0], error=refusal[1])
        if re.match(r"claude-\w+-5", body["model"]) and "reasoning" in f"{asked.system} {asked.schema}":
            return Raw(stop="refusal", stop_details={"type": "refusal", "category": "reasoning_extraction"})
        if body.get("max_completion_tokens", body.get("max_tokens")) <= self.server.thinking_tokens:
            return Raw(stop="max_tokens")
        return None

    def log_message(self, *_):
        pass
