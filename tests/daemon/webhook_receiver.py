"""A customer's endpoint on loopback. It checks signatures by the scheme's text, not by our library."""

import base64
import hmac
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = b"a key of well over twenty-four bytes"
SECRET = f"whsec_{base64.b64encode(KEY).decode()}"


class WebhookReceiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook?token=hunter2"
        self.status = 200
        """None hangs up without an answer."""
        self.offered, self.accepted = [], []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A sender may be killed in the middle of a request."""

    @property
    def accepted_ids(self):
        return [event["id"] for event in self.accepted]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        event, status = json.loads(body), self.server.status
        if not (self._is_signed(body) and self.headers["webhook-id"] == event["id"]):
            status = 401
        self.server.offered.append(event)
        if status == 200:
            self.server.accepted.append(event)
        if status:
            self.send_response(status)
            self.send_header("location", self.server.url)
            self.end_headers()

    def _is_signed(self, body):
        sent_at = self.headers["webhook-timestamp"]
        digest = hmac.digest(KEY, f"{self.headers['webhook-id']}.{sent_at}.".encode() + body, "sha256")
        is_fresh = abs(time.time() - int(sent_at)) < 300
        return is_fresh and self.headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"

    def log_message(self, *_):
        pass
