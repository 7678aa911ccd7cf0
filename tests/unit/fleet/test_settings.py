"""A pool's variables, and its files on the coordinator."""

from __future__ import annotations

import re

import pytest
import yaml

from plugins.module_utils._core.errors import ConfigError, HostgraceError
from plugins.module_utils._fleet.store import Store
from tests.support.ansible import CHECKOUT
from tests.support.paper_pool import World

LB = {"host": "lb", "backend": "web"}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"drain_from": {**LB, "type": "haprox"}}, "did you mean 'haproxy'"),
        ({"drain_from": {**LB, "sockett": "/s"}}, "did you mean 'socket'"),
        ({"drain_from": {"host": "lb"}}, "'backend' is missing"),
        ({"drain_from": {**LB, "server": "a; shutdown frontend x"}}, "is not a name in HAProxy"),
        ({"drain_from": {**LB, "backend": []}}, "cannot be empty"),
        ({"drain_from": [LB, LB]}, "lists a balancer twice"),
        ({"drain_from": "lb"}, "expected a mapping"),
        ({"drain_from": {"type": "tasks", "drain": "out.yml"}}, "'restore' is missing"),
        ({"drain_from": {"type": "yandex_target_group"}}, "'group' is missing"),
        ({"drain_from": {**LB, "host": "a"}}, "a host outside the pool"),
        ({"drain_min_available": -1}, "cannot be negative"),
        ({"failover": {"promote": {"run": "x"}}}, "give it a `unit`"),
        ({"failover": {"unit": "app", "cloud": True}}, "'provider' is missing"),
        ({"failover": {"unit": "app", "ready": {"run": []}}}, "names no program"),
    ],
)
def test_bad_settings_are_named(variables, message):
    with pytest.raises(ConfigError, match=message):
        World(**variables).pool()


def test_sloppy_settings_work():
    pool = World(drain_from={"Type": "HAProxy", "host": "lb1, lb2", "Backend": "web"}, drain_together="yes").pool()
    assert [seat.host for seat in pool.members["a"].seats] == ["lb1", "lb2"]
    assert (pool.coordinator, pool.together) == ("lb1", True)


def test_the_examples_in_the_manual_are_valid():
    blocks = re.findall(r"```yaml\n(.*?)```", (CHECKOUT / "docs/fleet.md").read_text(), re.DOTALL)
    examples = [{key.removeprefix("hostgrace_"): value for key, value in yaml.safe_load(b).items()} for b in blocks]
    simple, balancers, failover = (World(**example).pool() for example in examples)
    assert simple.min_available == 2
    assert len(balancers.members["a"].seats) == 4
    assert failover.members["a"].failover.cloud["instance"] == "a"


@pytest.mark.parametrize(("content", "message"), [("{", "is damaged"), ('{"version": 2}', "not in format 1")])
def test_a_record_that_cannot_be_read_is_never_taken_for_an_empty_one(tmp_path, content, message):
    (tmp_path / "pool-web.json").write_text(content)
    with pytest.raises(HostgraceError, match=message):
        Store(str(tmp_path), "pool-web").read()
