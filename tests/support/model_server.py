"""A stand-in for Claude's and OpenAI's APIs on loopback, which the real SDKs talk to."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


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
    """`script(asked)` gives fields to change in the plausible reply, a `Raw`, or None."""

    request_queue_size = 128

    def __init__(self, script=lambda asked: None, seconds=0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.seconds, self.requests = script, seconds, []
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
        said = self.server.script(asked)
        if not isinstance(said, Raw):
            usual = plausible(asked.schema) | (
                {"supported": [True] * len(asked.given["pairs"])} if "pairs" in asked.given else {}
            )
            said = Raw(json.dumps(usual | (said or {})))
        if said.status != 200:
            reply = {
                "type": "error",
                "error": {"type": "error", "message": f"bad {self.headers.get('x-api-key')}"},
            }
        elif is_claude:
            usage = {"input_tokens": 1000, "output_tokens": 200}
            reply = {
                "type": "message",
                "content": [{"type": "text", "text": said.text}],
                "stop_reason": said.stop,
                "usage": usage,
            }
        else:
            stop = {"end_turn": "stop", "max_tokens": "length", "refusal": "content_filter"}[said.stop]
            choice = {
                "message": {"content": said.text},
                "finish_reason": stop,
                "logprobs": {"content": [{"logprob": -0.1}]},
            }
            reply = {"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 200}}
        with suppress(OSError):
            self.send_response(said.status)
            for name, value in (said.headers | {"Content-Type": "application/json"}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass
