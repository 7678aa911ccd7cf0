"""How long `maintenance_policy_info` takes to list a large project."""

from __future__ import annotations

from collections.abc import Iterator

from tests.simulator.api.gce import GceApi
from tests.simulator.api.yandex import YandexApi

from ..baselines.listing import fetch_pages
from ..figures import Figure, absolute, duration, growth, timed
from ..stage import Stage


def listing(stage: Stage) -> Iterator[Figure]:
    for simulator in (GceApi, YandexApi):
        seconds = {}
        for size in (stage.count(1000, 10), stage.count(10_000, 100)):
            with simulator() as api:
                for number in range(size):
                    api.add_vm(f"vm{number}")
                seconds[size], floor = timed(_list, stage, api, size), timed(fetch_pages, api)
            yield absolute(f"maintenance_policy_info, {size:,} VMs: {api.provider}", seconds[size], duration(floor), 10)
        yield growth("- growth", seconds)


def _list(stage: Stage, api, size: int) -> None:
    """Every record comes back to the playbook, which is dearer than a `query` that picks a few."""
    options = {name: value for name, value in api.options.items() if name != "zone"}
    tasks = [
        {"hostgrace.cloud.maintenance_policy_info": options, "register": "found"},
        {"assert": {"that": f"found.instances | length == {size}"}},
    ]
    stage.ansible.playbook([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
