"""A scripted model for the benchmarks that time Loopwright itself."""

import json
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

APPROVAL = '{"approved": true, "findings": []}'


class Server(ThreadingHTTPServer):
    # Calls come side by side, and a connection that finds the queue full waits for a second.
    request_queue_size = 64

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Some benchmarks kill the caller.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


@dataclass
class Request:
    role: str
    body: bytes


# A text, or a whole message, which may call tools.
Reply = str | dict[str, object]


def serve(reply_to: Callable[[Request], Reply]) -> str:
    """Answers in the background until the program ends. Returns the base URL."""

    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            reply = reply_to(Request(self.headers["X-Loopwright-Role"], body))
            message = {"content": reply} if isinstance(reply, str) else reply
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = Server(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"
