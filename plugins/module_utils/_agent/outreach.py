"""All that the executor tells the outside: notifications, metrics, approvals. None of it can hold up a hook."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from .._core.config import Config
from .._core.effects import Notify
from .._core.paths import Paths
from .._metadata.provider import Provider
from .log import Log
from .metrics_file import MetricsFile
from .worker import in_background

if TYPE_CHECKING:
    from .notify.courier import Courier

MESSAGE_VERSION = 1


class Outreach:
    """What a host doesn't use is never imported, which keeps the idle watcher small."""

    def __init__(self, paths: Paths, log: Log) -> None:
        self._paths, self._log, self._config = paths, log, Config()
        self._courier: Courier | None = None
        self._metrics = MetricsFile(paths, log)

    def configure(self, config: Config) -> None:
        self._config = config
        self._metrics.configure(config)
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
                    "kinds": list(event.kinds),
                    "drill": event.drill,
                    "detail": notify.detail,
                    "seconds_left": None if left is None else max(0, round(left)),
                }
            )

    def secure(self, timeout: float) -> None:
        if self._courier:
            self._courier.secure(timeout)

    def undelivered(self) -> list[str]:
        return self._courier.troubles() if self._courier else []

    def approve(self, provider: Provider, notice_id: str) -> None:
        def attempt() -> None:
            for pause in (1, 2, 4):
                if provider.approve(notice_id):
                    self._log(f"the hooks have succeeded, so the cloud may begin {notice_id}")
                    return
                time.sleep(pause)
            self._log(f"{notice_id} is not approved, so the cloud will begin it in its own time")

        in_background(attempt)

    def refresh_metrics(self, changed: bool) -> None:
        self._metrics.refresh(changed)

    def flush(self, timeout: float) -> None:
        self._metrics.wait(min(0.2, timeout))
        if self._courier:
            self._courier.flush(timeout)
