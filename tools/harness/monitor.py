"""A stand-in on loopback for Healthchecks and Uptime Kuma, which answers as their documents and sources say."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit


class Beat(NamedTuple):
    monotonic_s: float
    check: str
    up: bool
    said: str


class _Handler(BaseHTTPRequestHandler):
    """A check's name decides: `unknown`, `moved` and `hanging` behave so, and any other is accepted."""

    def do_GET(self):
        parts = urlsplit(self.path)
        query = parse_qs(parts.query, keep_blank_values=True)
        if not parts.path.startswith("/api/push/"):
            return self._reply(404, "not found")
        check = parts.path.removeprefix("/api/push/")
        if check == "unknown":
            return self._reply(404, json.dumps({"ok": False, "msg": "Monitor not found or not active."}))
        return self._take(check, query.get("status", ["up"]) == ["up"], query.get("msg", ["OK"])[0], '{"ok":true}')

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        check, _, signal = urlsplit(self.path).path.removeprefix("/").partition("/")
        if check == "api":  # older versions of Uptime Kuma take only GET
            return self._reply(404, "Cannot POST")
        if check == "unknown":
            return self._reply(200, "OK (not found)")
        return self._take(check, signal != "fail", body, "OK")

    def _take(self, check, up, said, reply):
        self.server.beats.append(Beat(time.monotonic(), check, up, said))
        if check == "hanging":
            self.server.closing.wait()
        else:
            self._reply(302 if check == "moved" else 200, reply)

    def _reply(self, status, text):
        self.send_response(status)
        self.send_header("Location", "/api/push/elsewhere")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def monitor():
    """Gives the server, with `url` and the `beats` that it has heard."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.beats, server.closing = f"http://127.0.0.1:{server.server_port}", [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
