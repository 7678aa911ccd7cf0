"""What every simulated metadata service has: a server, a request log, faults, and notices that a test can raise."""

from __future__ import annotations

import contextlib
import math
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from .wire import BROKEN_CONNECTIONS, FAULTS, WRONG_REPLIES, Reply, Request

WEEK = 7 * 86400


@dataclass
class _Fault:
    name: str
    path: str
    left: float


class MetadataService:
    """The service of one VM. Use it as a context manager, or call `start` and `stop`."""

    provider: str
    kinds: tuple[str, ...]  # what `announce` takes on this cloud
    notice_path: str  # the end of the path that a watcher cannot do without
    common_headers: tuple[tuple[str, str], ...] = ()

    def __init__(self, host="127.0.0.1", port=0, *, name="vm-1", preemptible=False, live_migrates=False):
        self.host, self.port, self.name = host, port, name
        self.preemptible, self.live_migrates = preemptible, live_migrates
        self.requests: list[Request] = []
        self.delay = 0.0  # seconds before each reply
        self.skew = 0.0  # the cloud's clock minus this machine's
        self._changed = threading.Condition()
        self._faults: list[_Fault] = []
        self._server: _Server | None = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    @property
    def endpoint(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"

    def start(self):
        """Listen; after `stop`, on the same port and with the same notices."""
        self._server = _Server(self)
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def stop(self) -> None:
        """Cut all connections and refuse new ones."""
        with self.changing():
            server, self._server = self._server, None
        if server:
            server.close()

    def announce(self, kind: str, starts_in: float | None = None) -> None:
        """Raise a notice as this cloud would: one that is due now, or one with a date. Again, and the date moves."""
        if kind not in self.kinds:
            raise ValueError(f"{self.provider} never announces {kind!r}")
        with self.changing():
            self._announce(kind, starts_in)

    def clear(self, kind: str | None = None) -> None:
        """Take back the notice of one kind, or all."""
        with self.changing():
            for each in [kind] if kind else self.kinds:
                self._clear(each)

    def fail(self, fault: str, times: float = math.inf, path: str = "") -> None:
        """Spoil the replies to paths that end in `path`, held polls included, `times` times or until `heal`."""
        if fault not in FAULTS:
            raise ValueError(f"{fault!r} is not one of {FAULTS}")
        with self.changing():
            self._faults.append(_Fault(fault, path, times))

    def heal(self) -> None:
        with self.changing():
            self._faults.clear()

    def asked(self, path: str) -> list[Request]:
        return [request for request in self.requests if request.path.endswith(path)]

    def wait_for(self, condition: Callable[[], object], timeout: float = 30) -> None:
        """Wait until `condition`, which is tried again whenever a request comes or is answered."""
        with self._changed:
            if not self._changed.wait_for(condition, timeout):
                raise TimeoutError(f"{self.provider}: waited {timeout} s in vain; last requests: {self.requests[-3:]}")

    def wait_until_watched(self, timeout: float = 30) -> None:
        """Wait until a client has come back for the notices, and so has had its first answer."""
        self.wait_for(lambda: len(self.asked(self.notice_path)) > 1, timeout)

    @contextlib.contextmanager
    def changing(self):
        """Change the VM's attributes in one step, and wake the held polls."""
        with self._changed:
            yield self
            self._changed.notify_all()

    def now(self) -> float:
        return time.time() + self.skew

    def _announce(self, kind: str, starts_in: float | None) -> None:
        raise NotImplementedError

    def _clear(self, kind: str) -> None:
        raise NotImplementedError

    def _answer(self, request: Request) -> Reply:
        raise NotImplementedError

    def _hold(self, request: Request, until: Callable[[], bool], seconds: float | None) -> None:
        self._changed.wait_for(lambda: until() or self._strikes(request) or not self._server, seconds)

    def _strikes(self, request: Request) -> bool:
        fault = next((f for f in self._faults if f.left > 0 and request.path.endswith(f.path)), None)
        if fault and not request.fault:
            fault.left -= 1
            request.fault = fault.name
        return bool(request.fault)

    def _serve(self, request: Request) -> Reply:
        time.sleep(self.delay)
        with self.changing():
            self.requests.append(request)
            self._changed.notify_all()
            self._strikes(request)
            reply = self._answer(request)
            sent = WRONG_REPLIES.get(request.fault, reply)
            request.status = None if request.fault in BROKEN_CONNECTIONS else sent.status
        date = formatdate(self.now(), usegmt=True)
        return Reply(sent.status, sent.body, {**dict(self.common_headers), "Date": date, **sent.headers})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        request = Request(self.command, url.path, query, self.headers, body, self.connection)
        reply = self.server.service._serve(request)
        if request.fault in BROKEN_CONNECTIONS:
            self.close_connection = True
            BROKEN_CONNECTIONS[request.fault](self.connection, reply)
        else:
            self.connection.sendall(reply.head() + reply.payload())

    do_GET = do_PUT = do_POST = do_DELETE = respond

    def handle(self):
        with contextlib.suppress(OSError):  # clients hang up when they please
            super().handle()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, service: MetadataService):
        self.service, self.connections = service, set()
        self.address_family = socket.AF_INET6 if ":" in service.host else socket.AF_INET
        super().__init__((service.host, service.port), _Handler, bind_and_activate=False)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)  # HTTPServer's own binding would ask DNS for a name
        self.server_address = self.socket.getsockname()
        self.server_activate()

    def process_request(self, request, client_address):
        self.connections.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request):
        self.connections.discard(request)
        request.close()  # with no orderly shutdown first, which would hide a reset

    def close(self):
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
