"""Reading a host's configuration from its file."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from .._core import schema
from .._core.budget import Budget
from .._core.config import Config, read_config
from .._core.errors import ConfigError
from .._core.paths import Paths
from .._metadata.provider import Provider
from .._metadata.providers import connect


def read_file(path: str) -> tuple[Config, bytes]:
    with schema.within(path):
        try:
            data = Path(path).read_bytes()
            config = read_config(json.loads(data))
        except OSError as error:
            raise ConfigError(error.strerror) from None
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"not JSON: {error}") from None
        budget_of(config)
    return config, data


def stamp(paths: Paths) -> int | None:
    """Return something that changes with the file."""
    with suppress(OSError):
        return Path(paths.config).stat().st_ctime_ns
    return None


def last_good_file(paths: Paths) -> str:
    return f"{paths.state}/config.good.json"


def current(paths: Paths) -> tuple[Config, bytes, str]:
    """Return the configuration, its text and no complaint; or, if it is broken, the last good one and why."""
    try:
        return (*read_file(paths.config), "")
    except ConfigError as error:
        if not Path(last_good_file(paths)).exists():
            raise
        return (*read_file(last_good_file(paths)), f"{error}; the last good configuration is in use")


def provider_of(config: Config) -> Provider | None:
    """Return None where only the hooks role has run."""
    return connect(config.host.provider, config.host.endpoint) if config.host.provider else None


def preempt_warning(config: Config) -> float:
    return (provider_of(config) or Provider()).preempt_warning


def budget_of(config: Config, preempted: bool = False) -> Budget:
    provider = provider_of(config) or Provider()
    return config.shutdown.budget(provider.shutdown_window(preempted or config.host.preemptible))
