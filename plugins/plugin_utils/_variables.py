"""The hostgrace_* variables of one host, as plain data."""

from __future__ import annotations

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from ansible.errors import AnsibleError

from ..module_utils._core import schema
from ..module_utils._core.config import HOST_READERS, SHUTDOWN_READERS
from ..module_utils._core.errors import ConfigError

T = TypeVar("T")

PREFIX = "hostgrace_"
HOST_KEYS = [key for key in HOST_READERS if key not in ("name", "preemptible")]
OTHERS = [
    "api",
    "audit_fail_on",
    "audit_folder",
    "automatic_restart",
    "drain_answer_timeout",
    "drain_coordinator",
    "drain_fenced",
    "drain_from",
    "drain_healthy",
    "drain_hosts",
    "drain_min_available",
    "drain_mode",
    "drain_restore_timeout",
    "drain_timeout",
    "drain_together",
    "drill_kind",
    "drill_notice",
    "event_host",
    "hooks",
    "hooks_set",
    "host_error_timeout",
    "manage_services",
    "policy",
    "prefix",
    "target",
]
KNOWN = [*HOST_KEYS, *(f"shutdown_{key}" for key in SHUTDOWN_READERS), *OTHERS]


class Variables:
    def __init__(self, templar: Any, task_vars: Mapping[str, Any]) -> None:
        self._templar = templar
        self._task_vars = task_vars

    def read(self, key: str, reader: schema.Reader[T]) -> T | None:
        """Return hostgrace_KEY as `reader` reads it, or None if it is unset, null or empty."""
        return self.read_named(PREFIX + key, reader)

    def read_named(self, name: str, reader: schema.Reader[T]) -> T | None:
        with schema.within(name):
            try:
                value = self._plain(self._templar.template({name: self._task_vars.get(name)})).get(name)
            except AnsibleError as error:
                raise ConfigError(str(error)) from None
            return None if value is None or value == "" else reader(value)

    def near_misses(self) -> list[str]:
        """Return a warning for each variable that looks like one of ours, misspelt."""
        warnings = []
        for name in self._task_vars:
            first, _, key = str(name).lower().replace("host_grace", "hostgrace").partition("_")
            if name.removeprefix(PREFIX) in KNOWN or not get_close_matches(first, ["hostgrace"], cutoff=0.85):
                continue
            for meant in get_close_matches(key, KNOWN, n=1, cutoff=0.82):
                warnings.append(f"{name} is set, but nothing reads it; did you mean {PREFIX}{meant}?")
        return warnings

    def _plain(self, value: Any) -> Any:
        """Decrypt vaulted text, and drop `omit`, which is a placeholder string before ansible-core 2.19."""
        if isinstance(value, Mapping):
            return {str(key): self._plain(item) for key, item in value.items() if not self._is_omit(item)}
        if isinstance(value, (list, tuple)):
            return [self._plain(item) for item in value if not self._is_omit(item)]
        return value if value is None or isinstance(value, (int, float)) else str(value)

    def _is_omit(self, value: Any) -> bool:
        return isinstance(value, str) and value == self._task_vars.get("omit")
