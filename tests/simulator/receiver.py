"""An HTTP server that keeps what it is sent: a webhook's far end, and the base of the simulated AWX."""

from __future__ import annotations

import json
import ssl
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: Message
    json: Any
    address: str


class Receiver:
    """Answers `status`. `certificate` is a PEM file with its key, and turns TLS on."""

    def __init__(self, host: str = "127.0.0.1", certificate: Path | None = None) -> None:
        self.status = 200
        self.requests: list[Request] = []
        self.accepted: list[Any] = []  # the bodies that were answered with success
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer((host, 0), Handler)
        self._server.receiver = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if certificate else ''}://{host}:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request: Request) -> tuple[int, Any]:
        return self.status, None

    def receive(self, request: Request) -> tuple[int, Any]:
        with self._lock:
            status, body = self.answer(request)
            self.requests.append(request)
            if status < 300:
                self.accepted.append(request.json)
        return status, body


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        request = Request(self.command, self.path, self.headers, sent, self.client_address[0])
        status, data = self.server.receiver.receive(request)
        body = b"" if data is None else json.dumps(data).encode()
        self.send_response(status)
        if 300 <= status < 400:
            self.send_header("Location", f"{self.path}/")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_: object) -> None:
        pass
