"""Steady HTTP load that counts what fails."""

from __future__ import annotations

import http.client
import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor


class Load:
    """While in its `with` block, starts `rate` requests a second, and every seventh takes `slow` seconds.

    Each has a connection of its own and is tried once. Leaving the block waits for those in flight.
    """

    def __init__(self, address: str, port: int = 80, rate: float = 30, slow: float = 2) -> None:
        self.answers: list[str] = []  # who answered, in order
        self.failures: list[str] = []
        self._target = (address, port)
        self._interval = 1 / rate
        self._paths = itertools.cycle([f"/slow/{slow}", *["/"] * 6])
        self._stop = threading.Event()
        self._pacer = threading.Thread(target=self._pace, daemon=True)

    def __enter__(self) -> Load:
        self._pacer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._pacer.join()

    @property
    def served(self) -> Counter[str]:
        return Counter(self.answers)

    def _pace(self) -> None:
        with ThreadPoolExecutor(max_workers=200) as pool:
            while not self._stop.wait(self._interval):
                pool.submit(self._request, next(self._paths))

    def _request(self, path: str) -> None:
        connection = http.client.HTTPConnection(*self._target, timeout=60)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            if response.status == 200:
                self.answers.append(response.read().decode())
            else:
                self.failures.append(f"{path}: HTTP {response.status}")
        except (OSError, http.client.HTTPException) as error:
            self.failures.append(f"{path}: {error!r}")
        finally:
            connection.close()
