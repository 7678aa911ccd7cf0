"""When an event begins and ends."""

import pytest

from plugins.module_utils._core.errors import HostgraceError
from plugins.module_utils._core.notices import Notice
from plugins.module_utils._core.tracking import summarise
from tests.support.paper_host import ADVICE, MIGRATE, PREEMPT, TERMINATE, PaperHost, dated, hook

SAVE = hook("save", undo="resume")


def drained_host(*notices, **host):
    vm = PaperHost(SAVE, **host)
    vm.read()
    vm.read(*notices or [TERMINATE])
    vm.finish("save")
    return vm


def test_one_notice_served_often_with_a_restart_and_a_power_off_is_one_drain_and_one_message():
    vm = drained_host()
    for _ in range(50):
        vm.read(TERMINATE)
    vm.restart()
    vm.read(TERMINATE, PREEMPT)
    vm.press_button()
    assert vm.started == ["save"]
    assert len({message.id for message in vm.messages}) == 1
    assert vm.state.event.kinds == ["terminate", "preempt", "shutdown"]


def test_a_failed_read_neither_starts_nor_ends_an_event():
    vm = PaperHost(SAVE)
    vm.fail_to_read()
    assert vm.state.event is None
    vm = drained_host()
    vm.fail_to_read()
    vm.wait(7200, tick=60)
    assert vm.started == ["save"] and vm.state.drained


def test_the_host_is_restored_when_the_last_overlapping_notice_ends_whatever_advice_remains():
    vm = drained_host(TERMINATE, MIGRATE, ADVICE)
    vm.read(MIGRATE, ADVICE)
    assert vm.started == ["save"]
    vm.read(ADVICE)
    assert vm.state.drained
    vm.finish("save:undo")
    assert not vm.state.drained
    assert [message.stage for message in vm.messages] == ["due", "over"]


def test_a_migration_runs_only_hooks_that_ask_for_it_and_does_not_drain():
    vm = PaperHost(SAVE, hook("flush", events="MIGRATE"))
    vm.read(MIGRATE)
    assert vm.started == ["flush"] and not vm.state.drained
    vm.read(MIGRATE, TERMINATE)
    assert vm.started == ["flush", "save"] and vm.state.drained


def test_a_dated_notice_is_an_advisory_until_the_lead_time_and_its_date_can_move():
    vm = PaperHost(SAVE, lead_time="5m")
    vm.read(dated(1000))
    assert summarise(vm.state.tracked[0], vm.config.host, vm.engine.now)["kind"] == "advisory"
    vm.wait(699)
    assert vm.started == []
    vm.wait(1)
    assert vm.alive["save"].seconds_left == 300
    vm.finish("save")
    vm.read(dated(5000))
    assert vm.started == ["save", "save:undo"]


def test_a_window_that_had_passed_when_first_seen_drains_nothing():
    vm = PaperHost(SAVE)
    vm.read(dated(-7200, window=3600))
    assert vm.state.event is None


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
    vm = PaperHost(SAVE, grace_period=grace)
    getattr(vm, before)()
    vm.read(notice)
    vm.wait(3000, tick=10)
    assert vm.state.event.began - vm.state.tracked[0].seen == starts_at


def test_a_notice_that_is_not_yet_due_is_due_at_the_power_button():
    vm = PaperHost(hook("save", events="terminate"), grace_period="1h")
    vm.read()
    vm.read(TERMINATE)
    vm.press_button(runs_hooks=False)
    assert vm.alive["save"].kind == "terminate"


def test_a_notice_still_listed_after_a_stop_from_outside_is_over_until_it_comes_anew():
    vm = drained_host()
    vm.press_button()
    vm.reboot()
    vm.read(TERMINATE)
    vm.finish("save:undo")
    assert vm.state.event is None and [event.kind for event in vm.history] == ["terminate"]
    vm.read()
    vm.read(TERMINATE)
    assert vm.started == ["save", "save:undo", "save"]


def test_a_notice_outlives_the_owners_reboot_until_the_latest_that_it_can_mean():
    vm = drained_host()
    vm.press_button(outside=False)
    vm.reboot()
    vm.read(TERMINATE)
    vm.wait(3560, tick=10)
    assert vm.started == ["save"] and vm.state.drained
    vm.wait(10)
    assert vm.started == ["save", "save:undo"]


@pytest.mark.parametrize("outside", [False, True])
def test_a_later_power_off_runs_the_hooks_again(outside):
    vm = PaperHost(hook("save", events="terminate"))
    vm.read(TERMINATE)
    vm.finish("save")
    vm.press_button(outside)
    vm.reboot()
    vm.press_button()
    assert vm.started == ["save", "save"]


def test_the_owners_reboot_at_or_after_the_notices_time_ends_it():
    vm = drained_host(dated(100))
    vm.wait(100)
    vm.press_button(outside=False)
    vm.reboot()
    assert vm.started == ["save", "save:undo"]


def test_a_stop_does_not_use_up_maintenance_that_is_days_away():
    vm = PaperHost(SAVE)
    vm.read(dated(86400))
    vm.press_button(runs_hooks=False)
    vm.reboot()
    vm.read(dated(86400))
    vm.wait(86400, tick=600)
    assert vm.started == ["save"]


def test_only_a_boot_with_no_shutdown_and_no_notice_is_a_host_failure():
    vm = PaperHost(SAVE)
    vm.press_button(runs_hooks=False)
    vm.reboot()
    vm.read(PREEMPT)
    vm.reboot()
    vm.finish_all()
    assert [event.kind for event in vm.history] == ["preempt"]
    vm.read()
    vm.reboot()
    assert vm.history[-1].kind == vm.messages[-1].stage == "host_failure"


def test_advice_that_is_set_to_drain_lets_the_host_return_by_itself():
    vm = PaperHost(hook("save", undo="resume", events="advisory"), drain_events="advisory", advice_lifetime="10m")
    vm.read(ADVICE)
    vm.finish("save")
    vm.wait(599)
    assert vm.state.drained
    vm.wait(1)
    vm.finish("save:undo")
    vm.wait(60)
    assert not vm.state.drained and vm.state.event is None


def test_a_host_that_an_operator_drained_stays_drained():
    vm = PaperHost(SAVE)
    vm.engine.request_drain("operator")
    vm.read(TERMINATE)
    vm.finish("save")
    vm.press_button()
    vm.reboot()
    vm.engine.lift_requests("playbook")
    vm.read()
    assert vm.started == ["save"] and vm.state.drained
    vm.engine.lift_requests("operator")
    vm.step()
    assert vm.started == ["save", "save:undo"]


def test_a_drill_gives_way_to_a_real_event_and_is_refused_during_one():
    vm = PaperHost(SAVE)
    vm.engine.start_drill("terminate", 60)
    vm.step()
    vm.read(Notice("x", "terminate"))
    assert vm.history[0].outcome == "gave way to a real event"
    assert vm.started == ["save", "save"] and not vm.state.event.drill
    with pytest.raises(HostgraceError, match="under way"):
        vm.engine.start_drill("terminate", 60)


@pytest.mark.parametrize("kind", ["terminate", "preempt", "shutdown"])
def test_a_drill_goes_through_the_power_off_and_back(kind):
    vm = PaperHost(SAVE, hook("last", phase="shutdown"))
    vm.engine.start_drill(kind, 60)
    vm.step()
    vm.finish_all()
    assert vm.started == ["save", "last:shutdown", "save:undo"]
    assert vm.history[0].drill and not vm.state.drained


@pytest.mark.parametrize("needs", [5, 55, 60])
def test_a_pool_members_drill_that_no_playbook_releases_is_called_off(needs):
    vm = PaperHost(hook("save", needs=needs), drain_pool="web")
    vm.engine.start_drill("terminate", 60)
    for _ in range(240):
        vm.wait(0.25)
        assert (vm.started, vm.state.drained) == ([], False)
    assert "no drain playbook released" in vm.history[0].outcome

    vm.engine.start_drill("terminate", 60, released=True)
    vm.step()
    assert vm.started == ["save"]


def test_a_pool_members_drill_with_no_warning_goes_ahead_alone():
    vm = PaperHost(SAVE, drain_pool="web")
    vm.engine.start_drill("shutdown", 0)
    vm.wait(15)
    assert (vm.started, vm.state.drained) == (["save"], True)


def test_the_report_of_a_host_failure_that_comes_after_the_boot_drains_nothing():
    started = Notice("reboot", "terminate", at_once=True)
    vm = PaperHost(SAVE)
    vm.reboot()
    vm.fail_to_read()
    vm.restart()
    vm.read(started)
    vm.read(started)
    assert (vm.started, vm.state.drained) == ([], False)
    vm.read(started, Notice("another", "terminate", at_once=True))
    assert vm.started == ["save"]


def test_a_stop_that_is_first_seen_long_after_a_host_failure_is_a_new_one():
    vm = PaperHost(SAVE)
    vm.reboot()
    vm.wait(3600, tick=3600)
    vm.read(Notice("reboot", "terminate", at_once=True))
    assert vm.started == ["save"]


def test_a_kind_that_joins_repeats_the_message_for_targets_that_filter_by_kind():
    vm = PaperHost(SAVE)
    vm.read(TERMINATE)
    vm.read(TERMINATE, PREEMPT)
    first, second = vm.messages
    assert first.id == second.id  # so the outbox drops it for targets that have had it


def test_a_drain_on_request_counts_as_the_clouds_stop_only_once_a_notice_joins_it():
    vm = PaperHost(SAVE)
    for notices in ((), (TERMINATE,)):
        vm.engine.request_drain("operator")
        vm.step()
        vm.read(*notices)
        vm.engine.lift_requests("operator")
        vm.read()
        vm.finish_all()
    assert [event.name for event in vm.history] == ["drain", "terminate"]
    assert len({message.id for message in vm.messages if message.stage == "due"}) == 3


def test_a_date_that_passed_while_the_host_was_off_counts_only_if_it_is_still_listed():
    vm = PaperHost(SAVE)
    vm.read(dated(86400))
    vm.press_button(outside=False, runs_hooks=False)
    vm.reboot(off_for=86400)
    assert vm.state.event is None
    vm.read(dated(86400))
    assert vm.started == ["save"]
