"""A webhook on loopback, which also stands in for chat services and refuses what they refuse."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import BaseHandler, build_opener

from requests.adapters import HTTPAdapter


def _answer(path, body):
    """The status that the service at this address gives, and the text that it shows, if any."""
    host = path.split("/")[1]
    if "discord" in host and not path.endswith("/slack"):
        content, embeds = body.get("content", ""), [each["description"] for each in body.get("embeds", [])]
        is_too_long = len(content) > 2000 or any(len(each) > 4096 for each in embeds)
        return (400, None) if is_too_long or not (content or embeds) else (204, content + "".join(embeds))
    if host == "chat.googleapis.com":
        return (200, body["text"]) if {"text"} <= body.keys() <= {"text", "thread"} else (400, None)
    if "logic.azure.com" in host:
        # A Teams workflow accepts anything, and fails later unless it was given a card.
        cards = [each["content"] for each in body.get("attachments", [])]
        return 202, cards[0]["body"][-1]["text"] if cards else None
    if "slack" in host:
        text = body.get("text") or "".join(each["text"] for each in body.get("attachments", []))
        return (200, text) if text else (400, None)
    return 204, body.get("text") or body["message"]


@contextmanager
def webhook(monkeypatch, url="http://127.0.0.1:{port}/secret"):
    """Sets KOBO_WEBHOOK_URL. Whatever is sent to an https address comes here instead.

    The server has the `paths`, `bodies` and ids (`received`) that came, and the texts `shown`. To make it
    fail, set its `status` to a number, or to a function of the body's text that returns one or None.
    """

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            raw = self.rfile.read(int(self.headers["Content-Length"])).decode()
            body = json.loads(raw)
            server.paths.append(self.path), server.bodies.append(raw), server.received.append(body.get("id"))
            status, text = _answer(self.path, body)
            status = (server.status(raw) if callable(server.status) else server.status) or status
            if status < 300 and text:
                server.shown.append(text)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b"ok" * ("slack" in self.path and status == 200))

        def log_message(self, *_):
            pass

    def on_loopback(address):
        return address.replace("https://", f"http://127.0.0.1:{server.server_port}/", 1)

    class ToLoopback(BaseHandler):
        def https_request(self, request):
            request.full_url = on_loopback(request.full_url)
            return request

    def send_to_loopback(adapter, request, send=HTTPAdapter.send, **options):
        request.url = on_loopback(request.url)
        return send(adapter, request, **options)

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.paths, server.bodies, server.received, server.shown, server.status = [], [], [], [], None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("KOBO_WEBHOOK_URL", url.format(port=server.server_port))
        monkeypatch.setattr("urllib.request._opener", build_opener(ToLoopback))
        monkeypatch.setattr(HTTPAdapter, "send", send_to_loopback)
        try:
            yield server
        finally:
            server.shutdown()
