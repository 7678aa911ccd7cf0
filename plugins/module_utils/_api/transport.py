"""JSON over HTTP with the one retry policy, paging and waiting. Everything here ends by one deadline."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Protocol, TypeVar
from urllib.parse import urlsplit

from .._core.durations import format_duration
from .._core.errors import HostgraceError
from .libraries import needs
from .model import Json

if TYPE_CHECKING:
    import requests

T = TypeVar("T")

FAULT_STATUSES = (408, 500, 502, 503, 504)
FAULT_TRIES = 6
FIRST_PAUSE, LONGEST_PAUSE, LONGEST_POLL = 0.25, 8.0, 2.0
CONNECT_TIMEOUT, READ_TIMEOUT = 10.0, 60.0


class ApiError(HostgraceError):
    """A refusal or a failure. `error` is the cloud's own error object, empty if the answer held none."""

    def __init__(self, message: str, status: int | None = None, error: Json | None = None, pause: float = 0) -> None:
        super().__init__(message)
        self.status = status  # None when no usable answer came
        self.error = error or {}
        self.pause = pause  # the server's Retry-After


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        return self._end - time.monotonic()

    def sleep(self, seconds: float, problem: str) -> None:
        """Pause before another try, or raise if there is no time for one."""
        if seconds >= self.left():
            raise HostgraceError(f"{problem}; gave up within the timeout of {format_duration(self._seconds)}")
        time.sleep(seconds)


class Token(Protocol):
    def value(self) -> str: ...

    def renew(self) -> bool:
        """Drop a token that was refused. Return whether another can be had."""


def pauses(longest: float) -> Iterator[float]:
    """Yield pauses that double, each shortened at random so that forks fall out of step."""
    pause = FIRST_PAUSE
    while True:
        yield random.uniform(pause / 2, pause)
        pause = min(2 * pause, longest)


class Client:
    """Busy answers are retried until the deadline, faults a few times, and a refused token once."""

    def __init__(
        self, deadline: Deadline, token: Token | None = None, is_busy: Callable[[Json], bool] = lambda error: False
    ) -> None:
        with needs("requests"):
            import requests

        self.session = requests.Session()
        self.session.headers["User-Agent"] = "hostgrace"
        self._deadline, self._token, self._is_busy = deadline, token, is_busy

    def call(self, method: str, url: str, **request: Any) -> Json:
        """Send a request. A retry repeats it exactly, so an idempotency key in it makes a write happen once."""
        return self.retry(lambda: self.send(method, url, **request))

    def retry(self, attempt: Callable[[], T]) -> T:
        faults, renewed, backoff = 0, False, pauses(LONGEST_PAUSE)
        while True:
            try:
                return attempt()
            except ApiError as failure:
                if failure.status == 401 and self._token:
                    if renewed or not self._token.renew():
                        raise HostgraceError(f"the access token is expired or invalid: {failure}") from None
                    renewed = True
                    continue
                if failure.status != 429 and not self._is_busy(failure.error):
                    faults += 1
                    if failure.status not in (None, *FAULT_STATUSES) or faults == FAULT_TRIES:
                        raise
                self._deadline.sleep(max(next(backoff), failure.pause), str(failure))

    def pages(self, method: str, url: str, params: Mapping[str, Any], **request: Any) -> Iterator[Json]:
        page_token, seen = None, set()
        while True:
            page = self.call(method, url, params={**params, "pageToken": page_token}, **request)
            yield page
            if not (page_token := page.get("nextPageToken")):
                return
            if page_token in seen:
                raise HostgraceError(f"{urlsplit(url).path} repeats a page, so the list cannot be completed")
            seen.add(page_token)

    def wait(self, operation: Json, url: str, is_done: Callable[[Json], bool]) -> Json:
        """Poll an operation at `url` until it is done, well or badly."""
        backoff = pauses(LONGEST_POLL)
        while not is_done(operation):
            self._deadline.sleep(next(backoff), f"operation {url.rsplit('/', 1)[-1]} is running and may yet succeed")
            operation = self.call("GET", url)
        return operation

    def send(self, method: str, url: str, **request: Any) -> Json:
        """Send a request once."""
        import requests

        token = self._token.value() if self._token else None

        def authorize(prepared: requests.PreparedRequest) -> requests.PreparedRequest:
            if token:  # set as `auth`, because ~/.netrc would replace a plain header
                prepared.headers["Authorization"] = f"Bearer {token}"
            return prepared

        left = max(self._deadline.left(), 1.0)
        timeout = min(CONNECT_TIMEOUT, left), min(READ_TIMEOUT, left)
        try:
            response = self.session.request(
                method, url, auth=authorize, timeout=timeout, allow_redirects=False, **request
            )
        except requests.RequestException as error:
            raise ApiError(f"{method} {url} got no answer: {_root_cause(error)}") from None
        return _read(response, f"{method} {url}", token)


def _read(response: requests.Response, request: str, token: str | None) -> Json:
    body = None
    with suppress(ValueError):
        body = response.json()
    status = response.status_code
    if status == 200:
        if not isinstance(body, dict):
            raise ApiError(f"{request} was not answered with a JSON object")
        return body
    error = body.get("error", body) if isinstance(body, dict) else None  # Google nests it, Yandex does not
    error = error if isinstance(error, dict) else {}
    words = str(error.get("message") or response.reason)
    words = words.replace(token, "********") if token else words
    pause = response.headers.get("Retry-After", "")
    raise ApiError(f"{request} answered {status}: {words:.1000}", status, error, int(pause) if pause.isdecimal() else 0)


def _root_cause(error: BaseException) -> BaseException:
    while error.__context__:
        error = error.__context__
    return error
