"""Report on one VM or on all of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._core import schema
from .._core.errors import ConfigError
from .connect import connect, name, read_options
from .libraries import needs
from .model import Json


def _query(value: Any) -> Callable[[list[Json]], Any]:
    with needs("jmespath"):
        import jmespath
        from jmespath.exceptions import JMESPathError, JMESPathTypeError

    def search(records: list[Json]) -> Any:
        try:
            return expression.search(records)
        except JMESPathTypeError as error:  # its own message holds the value, which may be the whole fleet
            raise ConfigError(f"query: {error.function_name}() cannot take a {error.actual_type}") from None
        except (JMESPathError, TypeError, ValueError) as error:
            raise ConfigError(f"query: {error}") from None

    try:
        expression = jmespath.compile(schema.text(value))
    except JMESPathError as error:
        raise ConfigError(str(error)) from None
    return search


def run(params: Mapping[str, Any], check_mode: bool) -> Json:
    options = read_options(params, {"instance": name, "query": _query})
    cloud = connect(params)
    result: Json = {"changed": False}
    if "instance" in options:
        vm = cloud.find(options["instance"])
        records = [cloud.with_upcoming(vm).report()] if vm else []
        result.update(exists=bool(vm), instance=records[0] if vm else None)
    else:
        records = [vm.report() for vm in sorted(cloud.list_vms(), key=lambda vm: (vm.name, vm.zone))]
    return {**result, "instances": options["query"](records) if "query" in options else records}
