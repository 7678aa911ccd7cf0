"""What the installer learns from the cloud: which one it is, and the shutdown window that it gives this VM."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._core import schema
from .._core.budget import Budget
from .._core.config import Config
from .._metadata.provider import Provider
from .._metadata.providers import connect

TIMEOUT = 3.0

Host = dict[str, Any]


def complete(host: Host, previous: Host, warn: Callable[[str], None]) -> Host:
    """Return the `host` section with the provider's real name, and with `preemptible` as last known."""
    with schema.within("hostgrace_provider"):
        provider = connect(host.get("provider", "auto"), host.get("endpoint"))
    if scheduling := provider.scheduling(TIMEOUT):
        preemptible = scheduling.preemptible
    else:
        preemptible = previous.get("preemptible") if previous.get("provider") == provider.name else None
        window = provider.shutdown_window(preemptible)
        basis = "the shortest" if preemptible is None else "as last known"
        warn(f"cannot read metadata at {provider.endpoint}; taking the cloud's window as {window:g}s, {basis}")
    return {**host, "provider": provider.name, "preemptible": preemptible}


def budget(config: Config, warn: Callable[[str], None]) -> Budget:
    provider = connect(config.host.provider) if config.host.provider else Provider()
    window = provider.shutdown_window(config.host.preemptible)
    planned = config.shutdown.budget(window)
    if planned.window > window:
        warn(
            f"hostgrace_shutdown_window is {planned.window:g}s, but this VM is known to get only {window:g}s;"
            " unless you have extended that, the power is cut while hooks run"
        )
    return planned
