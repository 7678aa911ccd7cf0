"""All that the executor tells the outside: notifications, metrics, approvals. None of it can hold up a hook."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from .._core.config import Config
from .._core.effects import Notify
from .._core.errors import HostgraceError
from .._core.files import write_file
from .._core.paths import Paths
from .._metadata.provider import Provider
from .log import Log
from .worker import Worker, in_background

if TYPE_CHECKING:
    from .notify.courier import Courier

MESSAGE_VERSION = 1
METRICS_EVERY = 15.0


class Outreach:
    """What a host doesn't use is never imported, which keeps the idle watcher small."""

    def __init__(self, paths: Paths, log: Log) -> None:
        self._paths, self._log, self._config = paths, log, Config()
        self._courier: Courier | None = None
        self._metrics, self._metrics_error, self._metrics_written = Worker("metrics"), "", 0.0

    def configure(self, config: Config) -> None:
        self._config = config
        if config.host.notify and not self._courier:
            from .notify.courier import Courier

            self._courier = Courier(self._paths, self._log)
        if self._courier:
            self._courier.configure(config.host.notify)

    def notify(self, notify: Notify) -> None:
        host, event, left = self._config.host, notify.event, notify.seconds_left
        if self._courier:
            self._courier.send(
                {
                    "version": MESSAGE_VERSION,
                    "id": notify.id,
                    "stage": notify.stage,
                    "host": host.name,
                    "provider": host.provider,
                    "pool": host.drain_pool,
                    "event_id": event.id,
                    "kind": event.kind,
                    "drill": event.drill,
                    "detail": notify.detail,
                    "seconds_left": None if left is None else max(0, round(left)),
                }
            )

    def approve(self, provider: Provider, notice_id: str) -> None:
        def attempt() -> None:
            for pause in (1, 2, 4):
                if provider.approve(notice_id):
                    self._log(f"the hooks have succeeded, so the cloud may begin {notice_id}")
                    return
                time.sleep(pause)

        in_background(attempt)

    def refresh_metrics(self, changed: bool) -> None:
        stale = time.monotonic() > self._metrics_written + METRICS_EVERY
        if self._config.host.metrics_file and (changed or stale) and not self._metrics.backlog:
            self._metrics_written = time.monotonic()
            self._metrics.submit(self._write_metrics, self._config.host.metrics_file)

    def flush(self, timeout: float) -> None:
        self._metrics.wait(min(0.2, timeout))
        if self._courier:
            self._courier.flush(timeout)

    def _write_metrics(self, path: str) -> None:
        from .metrics import metrics_text
        from .status import status

        try:
            write_file(path, metrics_text(status(self._paths, self._config)).encode(), 0o644)
            self._metrics_error = ""
        except (OSError, HostgraceError) as error:
            if not self._metrics_error:
                self._log(f"cannot write the metrics to {path}: {error}", trouble=True)
            self._metrics_error = str(error)
