"""When an event begins and ends."""

import pytest

from plugins.module_utils._core.errors import HostgraceError
from plugins.module_utils._core.notices import Notice
from plugins.module_utils._core.tracking import summarise
from tests.support.world import ADVICE, MIGRATE, PREEMPT, TERMINATE, World, dated, hook

SAVE = hook("save", undo="resume")


def drained_world(*notices, **host):
    world = World(SAVE, **host)
    world.read()
    world.read(*notices or [TERMINATE])
    world.finish("save")
    return world


def test_one_notice_served_often_with_a_restart_and_a_power_off_is_one_drain_and_one_message():
    world = drained_world()
    for _ in range(50):
        world.read(TERMINATE)
    world.restart()
    world.read(TERMINATE, PREEMPT)
    world.press_button()
    assert world.started == ["save"]
    assert len({message.id for message in world.messages}) == 1
    assert world.state.event.kinds == ["terminate", "preempt", "shutdown"]


def test_a_failed_read_neither_starts_nor_ends_an_event():
    world = World(SAVE)
    world.fail_to_read()
    assert world.state.event is None
    world = drained_world()
    world.fail_to_read()
    world.wait(7200, tick=60)
    assert world.started == ["save"] and world.state.drained


def test_the_host_is_restored_when_the_last_overlapping_notice_ends_whatever_advice_remains():
    world = drained_world(TERMINATE, MIGRATE, ADVICE)
    world.read(MIGRATE, ADVICE)
    assert world.started == ["save"]
    world.read(ADVICE)
    assert world.state.drained
    world.finish("save:undo")
    assert not world.state.drained
    assert [message.stage for message in world.messages] == ["due", "over"]


def test_a_migration_runs_only_hooks_that_ask_for_it_and_does_not_drain():
    world = World(SAVE, hook("flush", events="MIGRATE"))
    world.read(MIGRATE)
    assert world.started == ["flush"] and not world.state.drained
    world.read(MIGRATE, TERMINATE)
    assert world.started == ["flush", "save"] and world.state.drained


def test_a_dated_notice_is_an_advisory_until_the_lead_time_and_its_date_can_move():
    world = World(SAVE, lead_time="5m")
    world.read(dated(1000))
    assert summarise(world.state.tracked[0], world.config.host, world.engine.now)["kind"] == "advisory"
    world.wait(699)
    assert world.started == []
    world.wait(1)
    assert world.alive["save"].seconds_left == 300
    world.finish("save")
    world.read(dated(5000))
    assert world.started == ["save", "save:undo"]


def test_a_window_that_had_passed_when_first_seen_drains_nothing():
    world = World(SAVE)
    world.read(dated(-7200, window=3600))
    assert world.state.event is None


@pytest.mark.parametrize(
    ("before", "grace", "notice", "starts_at"),
    [
        ("read", "1h", TERMINATE, 2700),
        ("read", None, TERMINATE, 0),
        ("fail_to_read", "1h", TERMINATE, 0),
        ("step", "1h", TERMINATE, 0),
        ("read", "1h", PREEMPT, 0),
        ("read", "5h", TERMINATE, 2700),
    ],
)
def test_the_grace_period_counts_only_from_a_beginning_that_we_saw(before, grace, notice, starts_at):
    world = World(SAVE, grace_period=grace)
    getattr(world, before)()
    world.read(notice)
    world.wait(3000, tick=10)
    assert world.state.event.began - world.state.tracked[0].seen == starts_at


def test_a_notice_that_is_not_yet_due_is_due_at_the_power_button():
    world = World(hook("save", events="terminate"), grace_period="1h")
    world.read()
    world.read(TERMINATE)
    world.press_button(runs_hooks=False)
    assert world.alive["save"].kind == "terminate"


def test_a_notice_still_listed_after_a_stop_from_outside_is_over_until_it_comes_anew():
    world = drained_world()
    world.press_button()
    world.reboot()
    world.read(TERMINATE)
    world.finish("save:undo")
    assert world.state.event is None and [event.kind for event in world.history] == ["terminate"]
    world.read()
    world.read(TERMINATE)
    assert world.started == ["save", "save:undo", "save"]


def test_a_notice_outlives_the_owners_reboot_until_the_latest_that_it_can_mean():
    world = drained_world()
    world.press_button(outside=False)
    world.reboot()
    world.read(TERMINATE)
    world.wait(3560, tick=10)
    assert world.started == ["save"] and world.state.drained
    world.wait(10)
    assert world.started == ["save", "save:undo"]


@pytest.mark.parametrize("outside", [False, True])
def test_a_later_power_off_runs_the_hooks_again(outside):
    world = World(hook("save", events="terminate"))
    world.read(TERMINATE)
    world.finish("save")
    world.press_button(outside)
    world.reboot()
    world.press_button()
    assert world.started == ["save", "save"]


def test_the_owners_reboot_at_or_after_the_notices_time_ends_it():
    world = drained_world(dated(100))
    world.wait(100)
    world.press_button(outside=False)
    world.reboot()
    assert world.started == ["save", "save:undo"]


def test_a_stop_does_not_use_up_maintenance_that_is_days_away():
    world = World(SAVE)
    world.read(dated(86400))
    world.press_button(runs_hooks=False)
    world.reboot()
    world.wait(86400, tick=600)
    assert world.started == ["save"]


def test_only_a_boot_with_no_shutdown_and_no_notice_is_a_host_failure():
    world = World(SAVE)
    world.press_button(runs_hooks=False)
    world.reboot()
    world.read(PREEMPT)
    world.reboot()
    world.finish_all()
    assert [event.kind for event in world.history] == ["preempt"]
    world.read()
    world.reboot()
    assert world.history[-1].kind == world.messages[-1].stage == "host_failure"


def test_advice_that_is_set_to_drain_lets_the_host_return_by_itself():
    world = World(hook("save", undo="resume", events="advisory"), drain_events="advisory", advice_lifetime="10m")
    world.read(ADVICE)
    world.finish("save")
    world.wait(599)
    assert world.state.drained
    world.wait(1)
    world.finish("save:undo")
    world.wait(60)
    assert not world.state.drained and world.state.event is None


def test_a_host_that_an_operator_drained_stays_drained():
    world = World(SAVE)
    world.engine.request_drain("operator")
    world.read(TERMINATE)
    world.finish("save")
    world.press_button()
    world.reboot()
    world.engine.lift_requests("playbook")
    world.read()
    assert world.started == ["save"] and world.state.drained
    world.engine.lift_requests("operator")
    world.step()
    assert world.started == ["save", "save:undo"]


def test_a_drill_gives_way_to_a_real_event_and_is_refused_during_one():
    world = World(SAVE)
    world.engine.start_drill("terminate", 60)
    world.step()
    world.read(Notice("x", "terminate"))
    assert world.history[0].outcome == "gave way to a real event"
    assert world.started == ["save", "save"] and not world.state.event.drill
    with pytest.raises(HostgraceError, match="under way"):
        world.engine.start_drill("terminate", 60)


@pytest.mark.parametrize("kind", ["terminate", "preempt", "shutdown"])
def test_a_drill_goes_through_the_power_off_and_back(kind):
    world = World(SAVE, hook("last", phase="shutdown"))
    world.engine.start_drill(kind, 60)
    world.step()
    world.finish_all()
    assert world.started == ["save", "last:shutdown", "save:undo"]
    assert world.history[0].drill and not world.state.drained
