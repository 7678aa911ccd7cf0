"""Read a pool from the variables of its members."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._api import connect, membership
from .._core import schema
from .._core.config import read_unit
from .._core.durations import parse_duration
from .._core.errors import ConfigError
from .._core.hooks import SHELL, read_kind
from .balancers import CloudSeat, HAProxySeat, OwnSeat, Seat
from .calls import CONTROLLER
from .pools import Failover, Member, Pool
from .steps import Step

# Given a host, KEY and a reader, returns that host's hostgrace_KEY, or None if it is not set.
Lookup = Callable[[str, str, schema.Reader[Any]], Any]

CLOUD_TYPES = {"gce_instance_group": "gce", "yandex_target_group": "yandex"}
DEFAULT_SOCKET = "/run/haproxy/admin.sock"
DEFAULT_SETTLE = 10.0

_host = schema.matching(r"[^\s,]{1,255}", "the name of a host")
_haproxy_name = schema.matching(r"[A-Za-z0-9_.:-]+", "a name in HAProxy")
_socket = schema.matching(r"/[^\x00-\x1f]+|[\w.:\[\]-]+:[0-9]{1,5}", "an absolute path or host:port")
_API_OPTIONS = {**connect.READERS, "folder_id": connect.READERS["project"], "instance": connect.name}


def read_pool(name: str, hosts: list[str], lookup: Lookup, find_file: schema.Reader[str]) -> Pool:
    members = {}
    for host in hosts:
        with schema.within(host):
            members[host] = _MemberReader(host, lookup, find_file).read()
    shared = {key: _agreed(hosts, key, lookup, reader) for key, reader in _POOL_READERS.items()}
    balancer_hosts = (host for host in Pool(name, members, "").balancer_hosts() if host != CONTROLLER)
    coordinator = shared.pop("coordinator") or next(balancer_hosts, CONTROLLER)
    if coordinator in members:
        raise ConfigError(
            f"the record would be kept on {coordinator}, which is in the pool and may go down with it;"
            " set hostgrace_drain_coordinator to a host outside the pool"
        )
    if len({member.failover is None for member in members.values()}) > 1:
        raise ConfigError("hostgrace_failover is set for only some members; set it for the group")
    return Pool(name, members, coordinator, **_given(shared))


def _count(value: Any) -> int:
    if (number := schema.integer(value)) < 0:
        raise ConfigError("cannot be negative")
    return number


_POOL_READERS: dict[str, schema.Reader[Any]] = {
    "coordinator": _host,
    "min_available": _count,
    "together": schema.boolean,
}


def _agreed(hosts: list[str], key: str, lookup: Lookup, reader: schema.Reader[Any]) -> Any:
    holders = {lookup(host, f"drain_{key}", reader): host for host in hosts}
    if len(holders) > 1:
        raise ConfigError(
            f"hostgrace_drain_{key} differs between {' and '.join(holders.values())}; set it for the group"
        )
    return next(iter(holders))


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ConfigError("expected a mapping")
    return {str(key).strip().lower(): item for key, item in value.items()}


class _MemberReader:
    def __init__(self, host: str, lookup: Lookup, find_file: schema.Reader[str]) -> None:
        self.host = host
        self.lookup = lookup
        self.find_file = find_file

    def read(self) -> Member:
        balancers = self.lookup(self.host, "drain_from", schema.list_of(self._seats)) or []
        seats = [seat for seats in balancers for seat in seats]
        if len({seat.key for seat in seats}) < len(seats):
            raise ConfigError("hostgrace_drain_from lists a balancer twice; give each of type tasks its own `name`")
        values = {
            "events": self.lookup(self.host, "drain_events", schema.words(read_kind)),
            "timeout": self.lookup(self.host, "drain_timeout", parse_duration),
            "restore_timeout": self.lookup(self.host, "drain_restore_timeout", parse_duration),
            "healthy": self.lookup(self.host, "drain_healthy", self._step),
            "failover": self.lookup(self.host, "failover", self._failover),
        }
        return Member(self.host, seats, **_given(values))

    def _seats(self, raw: Any) -> list[Seat]:
        entry = _mapping(raw)
        with schema.within("type"):
            kind = schema.choice(("haproxy", *CLOUD_TYPES, "tasks"))(entry.pop("type", "haproxy"))
        with schema.within(kind):
            if kind == "haproxy":
                return self._haproxy(entry)
            return [self._own(entry) if kind == "tasks" else self._cloud(entry, CLOUD_TYPES[kind])]

    def _haproxy(self, entry: dict[str, Any]) -> list[Seat]:
        names = schema.words(_haproxy_name)
        readers = {"host": schema.words(_host), "socket": _socket, "backend": names, "server": _haproxy_name}
        given = schema.fields({"server": self.host, **entry}, readers, required=["host", "backend", "server"])
        if not given["host"] or not given["backend"]:
            raise ConfigError("`host` and `backend` cannot be empty")
        socket = given.get("socket", DEFAULT_SOCKET)
        return [HAProxySeat(host, socket, name, given["server"]) for host in given["host"] for name in given["backend"]]

    def _own(self, entry: dict[str, Any]) -> Seat:
        readers = {"name": schema.text, "host": _host, "drain": self._step, "restore": self._step}
        given = schema.fields(entry, {**readers, "timeout": parse_duration}, required=["drain", "restore"])
        return OwnSeat(**{"name": "tasks", "host": CONTROLLER, "timeout": 60.0, **given}, about={"host": self.host})

    def _cloud(self, entry: dict[str, Any], provider: str) -> Seat:
        own = {key: membership.READERS[key] for key in ("group", "balancer", "address", "subnet_id")}
        options = self._api({**entry, "provider": provider}, {**own, "settle": parse_duration}, "group")
        settle = parse_duration(options.pop("settle", DEFAULT_SETTLE))
        return CloudSeat(CONTROLLER, options, settle)

    def _api(self, raw: Any, more: Mapping[str, schema.Reader[Any]], *required: str) -> dict[str, Any]:
        """Check options for the cloud's API, on top of hostgrace_api. They stay raw, as the API reads them itself."""
        shared = _given(self.lookup(self.host, "api", _mapping) or {})
        options = {"instance": self.host, **{key: shared[key] for key in shared.keys() & _API_OPTIONS.keys()}}
        if (provider := self.lookup(self.host, "provider", schema.text)) and provider.lower() != "auto":
            options.setdefault("provider", provider)
        options.update(_given(_mapping(raw)))
        options["instance"] = schema.fields(options, {**_API_OPTIONS, **more}, ["provider", *required])["instance"]
        if "folder_id" in options:
            options["project"] = options.pop("folder_id")
        return options

    def _step(self, raw: Any) -> Step:
        if isinstance(raw, Mapping):
            return Step(command=schema.fields(raw, {"run": _command}, required=["run"])["run"])
        return Step(file=self.find_file(raw))

    def _failover(self, raw: Any) -> Failover | None:
        if raw == {}:
            return None
        readers: dict[str, schema.Reader[Any]] = {
            "unit": read_unit,
            "standby_file": schema.absolute_path,
            **dict.fromkeys(("ready", "demote", "promote", "verify", "fence", "rejoin"), self._step),
            "cloud": lambda options: self._api({} if options is True else options, {}),
            "timeout": parse_duration,
        }
        given = schema.fields(raw, readers)
        if "unit" not in given and not given.keys() >= {"demote", "promote", "verify"}:
            raise ConfigError("give it a `unit`, or else all of `demote`, `promote` and `verify`")
        return Failover(**given)


def _command(raw: Any) -> list[str]:
    if raw == []:
        raise ConfigError("the argument list names no program")
    return schema.list_of(schema.text)(raw) if isinstance(raw, list) else [*SHELL, schema.text(raw)]
