"""From the inventory and the variables to the pools that a run of the drain role works on. This touches no host."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..module_utils._core import schema
from ..module_utils._core.durations import parse_duration
from ..module_utils._core.errors import ConfigError
from ..module_utils._core.paths import Paths
from ..module_utils._fleet.calls import CONTROLLER
from ..module_utils._fleet.pools import MODES, Order, Pool
from ..module_utils._fleet.settings import read_pool
from ._request import read_prefix
from ._variables import PREFIX, Variables

CONTROLLER_FOLDER = "~/.local/state/hostgrace/fleet"
ANSWER_TIMEOUT = 20.0


@dataclass(frozen=True)
class Place:
    """Where our files are on a host."""

    prefix: str
    folder: str


@dataclass(frozen=True)
class Setup:
    order: Order
    pools: list[Pool]
    places: dict[str, Place]
    answer_timeout: float
    has_task_files: bool


class Fleet:
    """The inventory, as the host that runs `action` sees it."""

    def __init__(self, action: Any, task_vars: Mapping[str, Any]) -> None:
        self._action = action
        self._vars = task_vars
        self._own = Variables(action._templar, task_vars)
        self._groups = {name: list(map(str, hosts)) for name, hosts in task_vars["groups"].items()}
        self._task_files: set[str] = set()
        self._hosts = set(self._groups["all"])
        self._variables: dict[str, Variables] = {}
        self._play_vars = _play_vars(task_vars)

    def setup(self) -> Setup:
        order = self._order()
        pools = [self.pool(name) for name in self._pool_names(order)]
        hosts = {
            CONTROLLER,
            *(host for pool in pools for host in (pool.coordinator, *pool.members, *pool.balancer_hosts())),
        }
        timeout = self._own.read("drain_answer_timeout", parse_duration) or ANSWER_TIMEOUT
        return Setup(order, pools, {host: self.place(host) for host in hosts}, timeout, bool(self._task_files))

    def pool(self, name: str) -> Pool:
        with schema.within(f"pool {name}"):
            members = [host for host in self._groups[name] if self.pool_of(host) == name]
            pool = read_pool(name, members, self._lookup, self._find_file)
            if pool.coordinator == CONTROLLER and {"awx_job_id", "tower_job_id"} & set(self._vars):
                raise ConfigError(
                    "AWX keeps no files between jobs, so the record cannot be on the controller;"
                    " set hostgrace_drain_coordinator to a host outside the pool"
                )
        return pool

    def pool_of(self, host: str) -> str | None:
        name: str | None = self._lookup(host, "drain_pool", schema.text)
        if name is not None and name not in self._groups:
            hint = schema.suggest(name, self._groups)
            raise ConfigError(f"hostgrace_drain_pool: the inventory has no group {name!r}; {hint}")
        return name if name and host in self._groups[name] else None

    def place(self, host: str) -> Place:
        prefix = self._lookup(host, "prefix", read_prefix) or ""
        folder = CONTROLLER_FOLDER if host == CONTROLLER and not prefix else f"{Paths(prefix).state}/fleet"
        return Place(prefix, folder)

    def _order(self) -> Order:
        targets = frozenset(map(str, self._vars["ansible_play_hosts_all"]))
        named = frozenset(self._own.read("drain_hosts", schema.words(self._known_host)) or [])
        if outside := sorted(named - targets):
            raise ConfigError(f"hostgrace_drain_hosts names {outside[0]}, which the target or the limit leaves out")
        return Order(
            mode=self._own.read("drain_mode", schema.choice(MODES)) or "drain",
            targets=targets,
            named=named,
            hints=self._hints(targets),
            fenced=frozenset(self._own.read("drain_fenced", schema.words(schema.text)) or []),
            check=bool(self._action._task.check_mode),
        )

    def _known_host(self, raw: Any) -> str:
        if (host := schema.text(raw)) not in self._hosts:
            raise ConfigError(
                f"the inventory has no host {host!r:.60}; {schema.suggest(host, sorted(self._hosts)[:50])}"
            )
        return host

    def _hints(self, targets: frozenset[str]) -> frozenset[str]:
        """Hints come from events, so they are only ever compared: never templated, matched or shown.

        In a list, one that is no use does not spoil the others.
        """
        raw = self._vars.get("hostgrace_event_host")
        if raw is None or raw == "":
            return targets if len(targets) == 1 and self._vars.get("ansible_limit") else frozenset()
        names = {name for name in (raw if isinstance(raw, list) else [raw]) if isinstance(name, str)}
        if not (known := [host for host in targets if host in names]):
            raise ConfigError("hostgrace_event_host is not the name of a host in this run, so nothing was done")
        return frozenset(list(filter(self.pool_of, known)) or known)

    def _pool_names(self, order: Order) -> list[str]:
        chosen = order.named | order.hints
        pools = {host: self.pool_of(host) for host in sorted(chosen or order.targets)}
        if chosen and (lone := [host for host, pool in pools.items() if pool is None]):
            raise ConfigError(f"{lone[0]} is in no pool; set hostgrace_drain_pool to a group that it is in")
        if not any(pools.values()):
            raise ConfigError("no host of this run is in a pool; set hostgrace_drain_pool to the name of their group")
        return sorted({pool for pool in pools.values() if pool})

    def _lookup(self, host: str, key: str, reader: schema.Reader[Any]) -> Any:
        """Read a variable as `host` would see it in this play, even if a limit leaves it out."""
        if host not in self._variables:
            known = host in self._hosts or host == CONTROLLER
            own = self._vars["hostvars"].raw_get(host) if known else {"inventory_hostname": host}
            ours = {name: value for name, value in self._play_vars.items() if name.startswith(PREFIX)}
            scope = {**self._play_vars, **own, **ours}
            self._variables[host] = Variables(self._action._templar.copy_with_new_env(available_variables=scope), scope)
        return self._variables[host].read(key, reader)

    def _find_file(self, raw: Any) -> str:
        """For our own playbooks, the playbook's folder is the collection's, so look in the user's too."""
        name = os.path.expanduser(schema.text(raw))
        folders = [self._vars.get("playbook_dir"), self._vars.get("inventory_dir"), os.getcwd()]
        ours = str(Path(__file__).parents[2] / "playbooks")
        for folder in (str(folder) for folder in folders if folder and folder != ours):
            if os.path.isfile(path := os.path.join(folder, name)):
                if path not in self._task_files:
                    _check_task_file(path)
                    self._task_files.add(path)
                return path
        raise ConfigError(
            f"found no task file {name!r:.200} beside the playbook or the inventory, or in the current folder;"
            " write a command as {run: COMMAND}"
        )


def _check_task_file(path: str) -> None:
    """Under a limit another host carries the tasks, and `inventory_hostname` would have them act on that one."""
    if re.search(rb"^[^#\n]*\binventory_hostname", Path(path).read_bytes(), re.MULTILINE):
        raise ConfigError(f"{path} uses inventory_hostname, which may be another host; use hostgrace_host")


def _play_vars(task_vars: Mapping[str, Any]) -> dict[str, Any]:
    """Return what the play and its roles add to the inventory, less the details of this task's connection."""
    own = task_vars["hostvars"].raw_get(task_vars["inventory_hostname"])
    return {
        name: value
        for name, value in task_vars.items()
        if name not in own or (name.startswith(PREFIX) and own[name] != value)
        if name.startswith("ansible_play") or not name.startswith("ansible_")
    }
