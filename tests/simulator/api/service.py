"""What the simulated management APIs share: the server, tokens, operations that take time, and faults."""

from __future__ import annotations

import json
import secrets
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

MACHINE_TOKEN = "/computeMetadata/v1/instance/service-accounts/default/token"


@cache
def private_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


def private_pem() -> str:
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return private_key().private_bytes(*form).decode()


class Refusal(Exception):
    def __init__(self, status: int, body: dict | str):
        self.status, self.body = status, body


@dataclass
class Call:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes
    name: str = ""  # of the method in the maker's definition
    status: int = 0


@dataclass
class Operation:
    """Takes effect at its second poll, so that a client that doesn't wait sees nothing."""

    document: dict
    effect: Callable[[], None]
    fails: bool
    polls: int = 0
    done: bool = False


@dataclass
class Fault:
    """`kind` is an answer, a key of the cloud's FAULTS, garbage, or lost: the call works, but no answer comes."""

    kind: str | Refusal
    times: float
    when: Callable[[Call], bool] = field(default=lambda call: True)


class Api:
    project: str
    zone: str
    token_prefix: str

    def __init__(self, host: str = "127.0.0.1"):
        self.tokens: set[str] = set()
        self.token = self.issue_token()
        self.vms: dict[str, dict] = {}
        self.calls: list[Call] = []
        self.operations: dict[str, Operation] = {}
        self.events: list[str] = []  # the VMs that were interrupted
        self.doomed: set[str] = set()  # names of VMs whose operations fail
        self.hollow = False  # operations report success, but do nothing
        self.headers: dict[str, str] = {}  # of every answer
        self.unhealthy: set[str] = set()
        self.stalled: Callable[[], bool] = lambda: False  # no operation ends while this holds
        self.on_event: Callable[[str], None] = lambda name: None
        self._faults: list[Fault] = []
        self._repeats: dict[str, Operation] = {}
        self._defects: list[str] = []
        self._lock = threading.RLock()
        self._server = _Server((host, 0), _Handler)
        self._server.api = self
        self.url = f"http://{host}:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
        assert not self._defects, self._defects[0]

    @property
    def options(self) -> dict:
        """The module options that lead here."""
        where = {"provider": self.provider, "project": self.project, "zone": self.zone}
        return {**where, "api_endpoint": self.url, "access_token": self.token}

    def issue_token(self) -> str:
        self.tokens.add(token := f"{self.token_prefix}.{secrets.token_hex(12)}.{secrets.token_hex(12)}")
        return token

    def fail(self, kind: str | Refusal, times: float = 1, when: Callable[[Call], bool] = lambda call: True) -> None:
        self._faults.append(Fault(kind, times, when))

    def settle(self) -> None:
        """End the operations that nobody waits for."""
        with self._lock:
            for operation in self.running():
                self._end(operation)

    def running(self) -> list[Operation]:
        return [operation for operation in self.operations.values() if not operation.done]

    def answer(self, call: Call) -> tuple[int, dict | str] | None:
        with self._lock:
            self.calls.append(call)
            fault = self._take_fault(call)
            try:
                if fault == "garbage":
                    raise Refusal(200, "<html>Welcome to the guest network</html>")
                if fault not in (None, "lost"):
                    raise fault if isinstance(fault, Refusal) else self._injected(fault)
                call.status, body = 200, self._route(call)
            except Refusal as refusal:
                call.status, body = refusal.status, refusal.body
            except Exception:  # such as a fixture that breaks the maker's definition
                self._defects.append(traceback.format_exc())
                call.status, body = 418, self._defects[-1]
            return None if fault == "lost" else (call.status, body)

    def _take_fault(self, call: Call) -> str | Refusal | None:
        for fault in self._faults:
            if fault.times > 0 and fault.when(call):
                fault.times -= 1
                return fault.kind
        return None

    def _route(self, call: Call) -> dict:
        if call.path == MACHINE_TOKEN:
            if call.headers["Metadata-Flavor"] != "Google":
                raise Refusal(403, "Missing Metadata-Flavor header")
            return {"access_token": self.issue_token(), "expires_in": 3599, "token_type": "Bearer"}
        return self._dispatch(call)

    def _authenticate(self, call: Call) -> None:
        scheme, _, token = call.headers.get("Authorization", "").partition(" ")
        if scheme != "Bearer" or token not in self.tokens:
            raise self._injected("expired")

    def _begin(self, key: str | None, name: str, document: dict, effect: Callable[[], None], vms: list[str]) -> dict:
        operation = self.operations[name] = Operation(document, effect, fails=bool(self.doomed & set(vms)))
        if key:
            self._repeats[key] = operation
        return document

    def _advance(self, operation: Operation) -> dict:
        operation.polls += 1
        if not operation.done and operation.polls >= 2 and not self.stalled():
            self._end(operation)
        return operation.document

    def _end(self, operation: Operation) -> None:
        operation.done = True
        if not operation.fails and not self.hollow:
            operation.effect()
        self._conclude(operation)

    def _interrupt(self, name: str) -> None:
        self.events.append(name)
        self.on_event(name)


def page(items: list, token: str, size: int) -> tuple[list, dict]:
    """Return one page of `items`, and the field that leads to the next."""
    start = int(token.removeprefix("page/") or 0)
    more = {"nextPageToken": f"page/{start + size}"} if start + size < len(items) else {}
    return items[start : start + size], more


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        target = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(target.query, keep_blank_values=True))
        answer = self.server.api.answer(Call(self.command, target.path, query, self.headers, body))
        if answer is None:
            return
        status, document = answer
        is_text = isinstance(document, str)
        content = (document if is_text else json.dumps(document)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if is_text else "application/json")
        self.send_header("Content-Length", str(len(content)))
        for header in self.server.api.headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

    def log_message(self, *arguments):
        pass
