from __future__ import annotations

import pytest

from plugins.module_utils._api import events
from plugins.module_utils._core.errors import HostgraceError


def interrupt(api, action, check_mode=False, **options):
    return events.run({**api.options, "instance": "vm", "confirm": "vm", "action": action, **options}, check_mode)


def test_start_acts_only_on_pending_work_that_may_start(api):
    api.schedule(api.add_vm("fixed", gpus=1), can_start_now=False)
    with pytest.raises(HostgraceError, match="start early"):
        interrupt(api, "start", instance="fixed", confirm="fixed")
    vm = api.add_vm("vm", gpus=1)
    assert not interrupt(api, "start")["changed"]
    api.schedule(vm)
    assert [interrupt(api, "start")["changed"] for _ in range(2)] == [True, False]
    assert api.events == ["vm"]


@pytest.mark.parametrize(
    ("api", "vm", "reason"),
    [
        ("yandex", {}, "gets no notice"),
        ("gce", {"preemptible": True, "instanceTerminationAction": "DELETE"}, "deleted when preempted"),
    ],
    indirect=["api"],
)
def test_a_harmful_simulation_needs_force_and_force_is_not_consent(api, vm, reason):
    vm = api.add_vm("vm", **vm)
    with pytest.raises(HostgraceError, match=reason):
        interrupt(api, "simulate")
    with pytest.raises(HostgraceError, match="confirm must be its name"):
        interrupt(api, "simulate", force=True, confirm="yes")
    assert interrupt(api, "simulate", True, force=True)["changed"] and not api.operations
    assert interrupt(api, "simulate", force=True)["operation"] in api.operations
    vm["status"] = "STOPPED"
    with pytest.raises(HostgraceError, match="only a running VM"):
        interrupt(api, "simulate", force=True)
    assert api.events == ["vm"]


def test_an_extended_simulation_rehearses_an_early_start(gce):
    gce.add_vm("vm", gpus=1)
    interrupt(gce, "simulate", extended_notifications=True)
    assert gce.events == []
    interrupt(gce, "start")
    assert gce.events == ["vm"]


def test_start_does_not_take_unknown_for_none(yandex):
    yandex.add_vm("vm", gpus=1)
    yandex.has_preview = False
    with pytest.raises(HostgraceError, match="cannot read scheduled maintenance"):
        interrupt(yandex, "start")
