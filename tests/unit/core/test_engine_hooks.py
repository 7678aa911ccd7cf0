"""How hooks share the time, how a pool member holds them, and how they are undone."""

import pytest

from tests.support.paper_host import MIGRATE, PREEMPT, TERMINATE, PaperHost, config_of, dated, hook

LAST_RESORT = hook("dump", phase="emergency")


def announced(*hooks, **host):
    vm = PaperHost(*hooks, **host)
    vm.read()
    vm.read(TERMINATE)
    return vm


def began(vm, name):
    return next(run.began for run in vm.state.event.runs if run.hook == name) - vm.state.event.began


def test_equal_orders_run_side_by_side_and_a_failure_stops_nothing():
    vm = announced(hook("c", order=60), hook("a"), hook("b"))
    assert vm.started == ["a", "b"]
    vm.finish("a", exit_code=1)
    assert vm.started == ["a", "b"]
    vm.finish("b")
    assert vm.started == ["a", "b", "c"]
    assert [message.stage for message in vm.messages] == ["due", "failed"]


def test_a_hook_behind_one_that_hangs_starts_in_time_for_what_it_needs():
    vm = announced(hook("hangs", order=1), hook("b", order=2, needs=20), hook("c", needs=10), grace_period=60)
    vm.wait(59)
    assert (began(vm, "b"), began(vm, "c")) == (29.5, 49.5)


def test_a_guessed_deadline_kills_nothing_skips_nothing_and_keeps_the_order():
    vm = announced(hook("slow", order=1, needs="20m"), hook("next", needs=5))
    vm.wait(1800, tick=5)
    assert vm.started == ["slow"] and not vm.signals


def test_a_hooks_own_timeout_brings_sigterm_then_sigkill_but_no_emergency():
    vm = announced(hook("slow", timeout=8), LAST_RESORT)
    vm.wait(20)
    assert vm.signals == [("slow", "TERM", 8), ("slow", "KILL", 13)]
    assert vm.statuses() == [("slow", "timed_out")]


@pytest.mark.parametrize(("window", "term", "kill"), [(60, 40, 49.5), (30, 20, 24.5), (120, 100, 109.5)])
def test_the_budget_stages(window, term, kill):
    vm = PaperHost(hook("stubborn"), LAST_RESORT, window=window)
    vm.press_button()
    vm.wait(window)
    assert began(vm, "dump") == term
    assert vm.signals[0] == ("stubborn", "TERM", term)
    assert {signal for signal in vm.signals if signal[1] == "KILL"} == {
        ("stubborn", "KILL", kill),
        ("dump", "KILL", kill),
    }


def test_a_running_hook_goes_on_at_the_button_under_the_tighter_budget():
    vm = announced(hook("save", timeout="8m"))
    vm.wait(100)
    vm.press_button()
    vm.wait(45)
    assert vm.started == ["save"] and vm.signals == [("save", "TERM", 140)]


def test_a_hook_that_cannot_fit_is_skipped_and_calls_up_the_emergency_hooks():
    vm = PaperHost(hook("checkpoint", needs="5m"), LAST_RESORT, window=30)
    vm.read(PREEMPT)
    assert vm.statuses() == [("checkpoint", "skipped"), ("dump", "running")]


def test_later_hooks_wait_for_the_emergency_hook_that_stands_in_for_a_skipped_one():
    vm = PaperHost(hook("checkpoint", needs="5m"), hook("stop", order=70), LAST_RESORT, window=30)
    vm.read(PREEMPT)
    vm.press_button()
    vm.wait(10)
    assert vm.started == ["dump:emergency"]
    vm.finish("dump:emergency")
    assert vm.started == ["dump:emergency", "stop"]


def test_a_hook_skipped_at_a_short_notice_gets_its_chance_at_power_off():
    vm = announced(hook("save", needs=15), grace_period=5)
    vm.wait(5)
    vm.press_button()
    assert vm.statuses() == [("save", "skipped"), ("save", "running")]


def test_a_hook_of_both_phases_runs_for_each_but_never_beside_itself():
    vm = PaperHost(hook("save", phase=["notice", "shutdown"]))
    vm.press_button()
    assert vm.started == ["save"]
    vm.finish_all()
    assert vm.started == ["save", "save:shutdown"]


def test_after_a_restart_only_what_was_cut_off_runs_again():
    vm = announced(hook("a"), hook("b"))
    vm.finish("a")
    vm.restart()
    assert vm.started == ["a", "b", "b"]


def test_after_a_pulled_plug_the_record_tells_each_hooks_fate():
    vm = announced(hook("a", order=1), hook("b", order=2), hook("c", order=3))
    vm.finish("a")
    vm.reboot()
    assert vm.statuses(vm.history[0]) == [("a", "ok"), ("b", "cut_off"), ("c", "never_began")]


def test_undos_survive_an_edit_and_a_reboot_run_in_reverse_and_are_retried():
    vm = announced(hook("a", order=1, undo="x"), hook("b", order=2, undo="y"), hook("c", order=3, undo="z"))
    vm.finish("a")
    vm.config = config_of([])
    vm.reboot()
    vm.finish("b:undo", exit_code=1)
    vm.wait(1)
    vm.finish("b:undo", exit_code=1)
    assert vm.state.drained and vm.state.undos[-1].attempts == 2
    vm.reboot()
    vm.finish_all()
    assert vm.started == ["a", "b", "b:undo", "b:undo", "b:undo", "a:undo"]
    assert not vm.state.drained


def test_an_edit_mends_an_undo_that_has_failed():
    vm = announced(hook("a", undo=["typo"]))
    vm.finish("a")
    vm.engine.config = config_of([hook("a", undo=["mended"])])
    vm.read()
    assert vm.alive["a:undo"].argv == ["typo"]
    vm.finish("a:undo", exit_code=127)
    vm.wait(1)
    assert vm.alive["a:undo"].argv == ["mended"]


def test_a_running_undo_does_not_delay_the_next_event():
    vm = announced(hook("a", undo="x"))
    vm.finish("a")
    vm.read()
    vm.read(TERMINATE)
    assert list(vm.alive) == ["a"] and vm.state.drained


def test_a_pool_member_notifies_at_once_and_holds_until_it_is_released():
    vm = announced(hook("stop"), drain_pool="web")
    vm.engine.release("another event")
    vm.wait(30)
    assert vm.messages[0].stage == "due" and not vm.started and not vm.state.drained
    vm.engine.release(vm.state.event.id)
    vm.step()
    assert vm.started == ["stop"] and vm.state.drained


def test_a_pool_member_leaves_time_for_the_emergency_hook_and_none_for_the_one_that_it_replaces():
    hooks = hook("save", needs="5m"), hook("dump", phase="emergency", needs=20), hook("stop", needs=5, order=60)
    vm = announced(*hooks, drain_pool="web", grace_period=120)
    vm.wait(83.75)
    assert not vm.state.drained
    vm.wait(10.25)
    assert vm.started == ["dump:emergency"] and began(vm, "dump") == 94


@pytest.mark.parametrize(("grace", "marker"), [(None, 44), ("10m", 584)])
def test_with_no_word_a_pool_member_goes_ahead_at_the_last_moment_marker_first(grace, marker):
    vm = announced(hook("stop", needs=5), drain_pool="web", grace_period=grace)
    vm.wait(marker - 0.25)
    assert not vm.state.drained
    vm.wait(0.25)
    assert vm.state.drained and not vm.started
    vm.wait(20)
    assert began(vm, "stop") == marker + 10


@pytest.mark.parametrize(("needs", "pause"), [(None, 10), (16, 3)])
def test_a_pool_member_that_is_held_back_waits_for_the_button(needs, pause):
    vm = announced(hook("stop", needs=needs), drain_pool="web", window=30)
    vm.engine.keep_waiting(vm.state.event.id)
    vm.wait(300)
    assert not vm.state.drained
    vm.press_button()
    assert vm.state.drained and not vm.started
    vm.wait(15)
    assert began(vm, "stop") == 300 + pause


def test_no_hook_is_overtaken_while_it_is_within_what_it_needs():
    vm = PaperHost(hook("checkpoint", order=1, needs=15), hook("stop", needs=15), LAST_RESORT, window=30)
    vm.press_button()
    vm.wait(14)
    assert vm.statuses() == [("checkpoint", "running"), ("stop", "skipped"), ("dump", "running")]


def test_a_shutdown_that_calls_for_no_hooks_still_bounds_one_that_has_outlived_its_notice():
    vm = announced(hook("hangs"), hook("last", phase="shutdown"))
    vm.read()
    vm.press_button(outside=False, runs_hooks=False)
    vm.wait(60)
    assert vm.started == ["hangs"] and vm.signals == [("hangs", "TERM", 40), ("hangs", "KILL", 49.5)]


def test_a_hook_that_cannot_be_killed_is_left_behind():
    vm = announced(hook("stuck", order=1, timeout=10), hook("next"))
    vm.alive.clear()
    vm.wait(20)
    assert vm.statuses() == [("stuck", "timed_out"), ("next", "running")]


def test_a_skipped_hook_runs_if_the_date_moves_and_makes_room():
    vm = PaperHost(hook("save", needs=300))
    vm.read(dated(100))
    vm.wait(200)
    assert vm.started == []
    vm.read(dated(900))
    assert vm.started == ["save"]


def test_a_withdrawn_stop_drains_nothing_although_a_migration_keeps_the_event_open():
    vm = announced(hook("stop"), drain_pool="web")
    vm.read(TERMINATE, MIGRATE)
    vm.read(MIGRATE)
    vm.wait(120)
    assert not vm.started and not vm.state.drained


def test_a_migration_that_no_hook_asks_for_leaves_an_undo_alone():
    vm = announced(hook("a", undo="x"))
    vm.finish("a")
    vm.read()
    vm.read(MIGRATE)
    vm.finish("a:undo")
    assert not vm.signals and vm.history[0].outcome == "restored"


def test_a_hook_that_is_edited_between_its_runs_has_both_undone():
    vm = announced(hook("a", undo=["old"]))
    vm.config = config_of([hook("a", undo=["new"])])
    vm.restart()
    vm.reboot()
    assert vm.alive["a:undo"].argv == ["new"]
    vm.finish("a:undo")
    assert vm.alive["a:undo"].argv == ["old"]
