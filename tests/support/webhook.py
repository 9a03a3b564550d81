"""A webhook on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


@contextmanager
def webhook(monkeypatch):
    """Sets KOBO_WEBHOOK_URL. The server has the ids that it `received`, and answers with its `status`."""

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["id"])
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.received, server.status = [], 204
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("KOBO_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/secret")
        try:
            yield server
        finally:
            server.shutdown()
