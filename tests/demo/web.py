"""A small web site on loopback: application servers, and a balancer that the drain playbook steers."""

from __future__ import annotations

import itertools
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

Answer = tuple[int, bytes]


@contextmanager
def serve(answer: Callable[[str], Answer]) -> Iterator[int]:
    """Answer requests by their path, and yield the port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, body = answer(self.path)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def application(name: str, stopped: Path) -> Callable[[str], Answer]:
    """While the file `stopped` exists, every request fails, even one that is in flight."""

    def answer(path: str) -> Answer:
        if path.startswith("/slow/"):
            time.sleep(float(path.removeprefix("/slow/")))
        return (503 if stopped.exists() else 200), name.encode()

    return answer


class Balancer:
    """Round robin, with no health check and no retry. /drain/NAME returns once that server's requests have ended."""

    def __init__(self, ports: Mapping[str, int], note: Callable[[str, str], None]) -> None:
        self.in_service = set(ports)
        self._ports = ports
        self._note = note
        self._turns = itertools.cycle(ports)
        self._in_flight: Counter[str] = Counter()
        self._changed = threading.Condition()

    def answer(self, path: str) -> Answer:
        command, _, name = path.lstrip("/").partition("/")
        if command not in ("drain", "restore"):
            return self._forward(path)
        with self._changed:
            (self._drain if command == "drain" else self._restore)(name)
        return 200, b""

    def _drain(self, name: str) -> None:
        self.in_service.discard(name)
        self._note("drain", f"{name} gets no new requests; {self._in_flight[name]} in flight")
        self._changed.wait_for(lambda: not self._in_flight[name])
        self._note("drain", f"{name} has answered its last request")

    def _restore(self, name: str) -> None:
        self.in_service.add(name)
        self._note("restore", f"{name} is back in the balancer")

    def _forward(self, path: str) -> Answer:
        with self._changed:
            name = next(name for name in self._turns if name in self.in_service)
            self._in_flight[name] += 1
        try:
            with closing(HTTPConnection("127.0.0.1", self._ports[name], timeout=30)) as connection:
                connection.request("GET", path)
                response = connection.getresponse()
                return response.status, response.read()
        finally:
            with self._changed:
                self._in_flight[name] -= 1
                self._changed.notify_all()
