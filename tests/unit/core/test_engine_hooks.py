"""How hooks share the time, how a pool member holds them, and how they are undone."""

import pytest

from tests.support.world import PREEMPT, TERMINATE, World, config_of, hook

LAST_RESORT = hook("dump", phase="emergency")


def announced(*hooks, **host):
    world = World(*hooks, **host)
    world.read()
    world.read(TERMINATE)
    return world


def began(world, name):
    return next(run.began for run in world.state.event.runs if run.hook == name) - world.state.event.began


def test_equal_orders_run_side_by_side_and_a_failure_stops_nothing():
    world = announced(hook("c", order=60), hook("a"), hook("b"))
    assert world.started == ["a", "b"]
    world.finish("a", exit_code=1)
    assert world.started == ["a", "b"]
    world.finish("b")
    assert world.started == ["a", "b", "c"]
    assert [message.stage for message in world.messages] == ["due", "failed"]


def test_a_hook_behind_one_that_hangs_starts_in_time_for_what_it_needs():
    world = announced(hook("hangs", order=1), hook("b", order=2, needs=20), hook("c", needs=10), grace_period=60)
    world.wait(59)
    assert (began(world, "b"), began(world, "c")) == (29.5, 49.5)


def test_a_guessed_deadline_kills_nothing_skips_nothing_and_keeps_the_order():
    world = announced(hook("slow", order=1, needs="20m"), hook("next", needs=5))
    world.wait(1800, tick=5)
    assert world.started == ["slow"] and not world.signals


def test_a_hooks_own_timeout_brings_sigterm_then_sigkill_but_no_emergency():
    world = announced(hook("slow", timeout=8), LAST_RESORT)
    world.wait(20)
    assert world.signals == [("slow", "TERM", 8), ("slow", "KILL", 13)]
    assert world.statuses() == [("slow", "timed_out")]


@pytest.mark.parametrize(("window", "term", "kill"), [(60, 40, 49.5), (30, 20, 24.5), (120, 100, 109.5)])
def test_the_budget_stages(window, term, kill):
    world = World(hook("stubborn"), LAST_RESORT, window=window)
    world.press_button()
    world.wait(window)
    assert began(world, "dump") == term
    assert world.signals[0] == ("stubborn", "TERM", term)
    assert {signal for signal in world.signals if signal[1] == "KILL"} == {
        ("stubborn", "KILL", kill),
        ("dump", "KILL", kill),
    }


def test_a_running_hook_goes_on_at_the_button_under_the_tighter_budget():
    world = announced(hook("save", timeout="8m"))
    world.wait(100)
    world.press_button()
    world.wait(45)
    assert world.started == ["save"] and world.signals == [("save", "TERM", 140)]


def test_a_hook_that_cannot_fit_is_skipped_and_calls_up_the_emergency_hooks():
    world = World(hook("checkpoint", needs="5m"), LAST_RESORT, window=30)
    world.read(PREEMPT)
    assert world.statuses() == [("checkpoint", "skipped"), ("dump", "running")]


def test_a_hook_skipped_at_a_short_notice_gets_its_chance_at_power_off():
    world = announced(hook("save", needs=15), grace_period=5)
    world.wait(5)
    world.press_button()
    assert world.statuses() == [("save", "skipped"), ("save", "running")]


def test_a_hook_of_both_phases_runs_for_each_but_never_beside_itself():
    world = World(hook("save", phase=["notice", "shutdown"]))
    world.press_button()
    assert world.started == ["save"]
    world.finish_all()
    assert world.started == ["save", "save:shutdown"]


def test_after_a_restart_only_what_was_cut_off_runs_again():
    world = announced(hook("a"), hook("b"))
    world.finish("a")
    world.restart()
    assert world.started == ["a", "b", "b"]


def test_after_a_pulled_plug_the_record_tells_each_hooks_fate():
    world = announced(hook("a", order=1), hook("b", order=2), hook("c", order=3))
    world.finish("a")
    world.reboot()
    assert world.statuses(world.history[0]) == [("a", "ok"), ("b", "cut_off"), ("c", "never_began")]


def test_undos_survive_an_edit_and_a_reboot_run_in_reverse_and_are_retried():
    world = announced(hook("a", order=1, undo="x"), hook("b", order=2, undo="y"), hook("c", order=3, undo="z"))
    world.finish("a")
    world.config = config_of([])
    world.reboot()
    world.finish("b:undo", exit_code=1)
    world.wait(1)
    world.finish("b:undo", exit_code=1)
    assert world.state.drained and world.state.undos[-1].attempts == 2
    world.reboot()
    world.finish_all()
    assert world.started == ["a", "b", "b:undo", "b:undo", "b:undo", "a:undo"]
    assert not world.state.drained


def test_an_edit_mends_an_undo_that_has_failed():
    world = announced(hook("a", undo=["typo"]))
    world.finish("a")
    world.engine.config = config_of([hook("a", undo=["mended"])])
    world.read()
    assert world.alive["a:undo"].argv == ["typo"]
    world.finish("a:undo", exit_code=127)
    world.wait(1)
    assert world.alive["a:undo"].argv == ["mended"]


def test_a_running_undo_does_not_delay_the_next_event():
    world = announced(hook("a", undo="x"))
    world.finish("a")
    world.read()
    world.read(TERMINATE)
    assert list(world.alive) == ["a"] and world.state.drained


def test_a_pool_member_notifies_at_once_and_holds_until_it_is_released():
    world = announced(hook("stop"), drain_pool="web")
    world.engine.release("another event")
    world.wait(30)
    assert world.messages[0].stage == "due" and not world.started and not world.state.drained
    world.engine.release(world.state.event.id)
    world.step()
    assert world.started == ["stop"] and world.state.drained


@pytest.mark.parametrize(("grace", "marker"), [(None, 44), ("10m", 584)])
def test_with_no_word_a_pool_member_goes_ahead_at_the_last_moment_marker_first(grace, marker):
    world = announced(hook("stop", needs=5), drain_pool="web", grace_period=grace)
    world.wait(marker - 0.25)
    assert not world.state.drained
    world.wait(0.25)
    assert world.state.drained and not world.started
    world.wait(20)
    assert began(world, "stop") == marker + 10


@pytest.mark.parametrize(("needs", "pause"), [(None, 10), (16, 3)])
def test_a_pool_member_that_is_held_back_waits_for_the_button(needs, pause):
    world = announced(hook("stop", needs=needs), drain_pool="web", window=30)
    world.engine.keep_waiting(world.state.event.id)
    world.wait(300)
    assert not world.state.drained
    world.press_button()
    assert world.state.drained and not world.started
    world.wait(15)
    assert began(world, "stop") == 300 + pause
