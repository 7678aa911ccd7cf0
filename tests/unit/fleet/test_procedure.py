"""Draining and restoring, with runs that are killed, stalled and interleaved."""

from __future__ import annotations

import random

import pytest

from tests.support.paper_pool import World

CALLS = range(1, 32)  # more than a drain or a restore makes


def notified(**seconds_left):
    world = World()
    for name, seconds in seconds_left.items():
        world[name].notice = seconds
    return world


def test_the_earliest_deadlines_go_first_and_the_rest_get_their_turn():
    world = notified(a=300, b=100, c=200)
    assert world.run().outcomes == {"a": "held back", "b": "drained", "c": "drained"}
    assert world.serving() == ["a"]
    assert world["a"].waiting

    world["b"].end_notice()
    assert world.run(targets="b", hints="b").outcomes == {"a": "drained", "b": "restored", "c": "stays out"}
    assert world.serving() == ["b"]


@pytest.mark.parametrize("trouble", [{"healthy": False}, {"state": "maint"}, {"on": False}])
def test_hosts_that_are_down_or_out_are_no_capacity(trouble):
    world = notified(a=60)
    world.variables["drain_min_available"] = 2
    vars(world["b"]).update(trouble)
    assert world.run(targets="a").outcomes == {"a": "held back"}


def test_a_limited_run_asks_the_balancer_and_not_the_peers():
    world = notified(a=60)
    assert world.run(targets="a", hints="a").outcomes == {"a": "drained"}
    assert {host for _, host in world.asked} == {"a", "lb"}


@pytest.mark.parametrize("mode", ["drain", "reconcile"])
def test_a_short_notice_is_met_before_the_peers_are_asked_and_a_lost_event_after_it(mode):
    world = notified(a=60, b=60)
    run = world.start(mode, hints="a")
    while not world["a"].released:
        run.step()
    assert {host for _, host in world.asked} == {"a", "lb"}
    assert run.finish().outcomes == {"a": "drained", "b": "drained"}


def test_a_long_notice_gives_way_to_the_earlier_deadlines_of_peers():
    assert notified(a=600, b=100, c=200).run(hints="a").outcomes == {"a": "held back", "b": "drained", "c": "drained"}


def test_a_long_notice_does_not_jump_the_queue_along_with_a_short_one():
    assert notified(a=800, b=100, c=50).run(hints="ab").outcomes == {"a": "held back", "b": "drained", "c": "drained"}


def test_a_long_notice_is_as_urgent_as_its_hooks_make_it():
    world = notified(a=600, b=115)
    world["a"].needs, world["b"].connections = 550, 1
    run = world.start(hints="ab")
    while world["a"].state == "ready":
        run.step()
    assert not world["b"].released


@pytest.mark.parametrize(("options", "asked"), [({}, ["a", "b"]), ({"balancer": "front"}, ["a"])])
def test_peers_are_asked_where_a_clouds_group_knows_nothing_of_their_health(options, asked):
    world = World("ab", drain_from=[{"type": "gce_instance_group", "group": "web", **options}])
    world.start(targets="a", hints="a").step(1 + len(asked))
    assert world.asked[1:] == [("read_status", host) for host in asked]


def test_one_run_serves_the_events_of_several_hosts():
    world = World("abcd")
    world["a"].notice = 60
    world["b"].power_off()
    world["c"].reachable = False
    assert world.run(hints="abc").outcomes == dict.fromkeys("abc", "drained")


def test_with_no_balancer_the_peers_are_asked():
    world = World("ab", drain_from=[])
    world["a"].notice, world["b"].on = 60, False
    assert world.run(targets="a").outcomes == {"a": "held back", "b": "no answer"}
    world["b"].boot()
    assert world.run(targets="b").outcomes == {"a": "drained"}


def test_check_mode_shows_the_plan_and_only_reads():
    world = notified(a=1, b=2, c=3)
    assert world.run(check=True).outcomes == {"a": "would drain", "b": "would drain", "c": "held back"}
    assert {op for op, _ in world.asked} == {"read_record", "read_status", "list_servers"}


def test_a_hint_drains_no_host_that_answers_and_silence_alone_drains_none():
    world = World()
    world["b"].reachable = False
    assert world.run(hints="a").outcomes == {"b": "no answer!"}
    assert world.run(hints="b").outcomes == {"b": "drained"}


def test_connections_are_awaited_but_not_past_the_deadline():
    world = notified(a=20, b=600)
    world["a"].connections = world["b"].connections = 1
    run = world.start("drain")
    while not world["a"].released:
        run.step()
    assert 15 < world.now < 25
    assert not world["b"].released
    assert "time ran out" in run.finish().rows[1].why
    assert world["b"].released


@pytest.mark.parametrize("state", ["maint", "drain"])
def test_what_an_operator_disabled_stays_disabled(state):
    world = notified(a=60)
    world["a"].state = state
    world.run()
    assert world["a"].released
    world["a"].end_notice()
    assert world.run().outcomes == {"a": "restored"}
    assert world["a"].state == state


def test_a_server_that_a_reload_reopened_is_taken_out_again():
    world = notified(a=60)
    world.run()
    world["a"].state = "ready"
    assert world.run().outcomes == {"a": "drained"}
    assert world["a"].state == "maint"


@pytest.mark.parametrize("trouble", [{"healthy": False}, {"failing": {"check"}}])
def test_a_host_that_comes_back_unhealthy_stays_out(trouble):
    world = notified(a=60)
    world.variables["drain_healthy"] = {"run": "check"}
    world.run()
    world["a"].boot()
    vars(world["a"]).update(trouble)
    assert world.run().outcomes == {"a": "stays out!"}
    assert world["a"].state != "ready"
    vars(world["a"]).update(healthy=True, failing=set())
    assert world.run().outcomes == {"a": "restored"}


def test_a_named_host_stays_out_until_restore_and_an_operators_drain_outlasts_that():
    world = World()
    world["b"].requests = ["operator"]
    assert world.run("drain", named="a").outcomes == {"a": "drained", "b": "drained"}
    assert world.run("drain", named="c").outcomes["c"] == "held back!"
    assert world.run().outcomes == {"a": "stays out", "b": "stays out"}
    assert world.run("restore").outcomes == {"a": "restored", "b": "stays out"}
    assert world.serving() == ["a", "c"]


def test_a_drain_that_was_refused_does_not_happen_later_unasked():
    world = World(drain_min_available=2)
    world.run("drain", named="a")
    assert world.run("drain", named="b").outcomes["b"] == "held back!"
    world.run("restore", targets="a")
    assert world.run().outcomes == {}
    assert world.serving() == ["a", "b", "c"]


def test_together_all_go_and_undo_waits_for_all():
    world = notified(a=60)
    world.variables["drain_together"] = True
    assert world.run(targets="a").outcomes == dict.fromkeys("abc", "drained")
    world["a"].power_off()
    assert world.run().outcomes == dict.fromkeys("abc", "stays out")
    world["a"].boot()
    assert world["a"].released
    assert world.run(targets="a").outcomes == dict.fromkeys("abc", "restored")


def test_with_the_coordinator_down_nothing_is_done():
    world = notified(a=60)
    world.variables["drain_coordinator"] = "keeper"
    world.down.add("keeper")
    assert world.run().outcomes == {"pool": "stopped!"}
    assert world.serving() == ["a", "b", "c"]


def test_one_dead_balancer_of_two_keeps_the_hooks_held():
    world = World(drain_from=[{"host": "lb, lb2", "backend": "web"}])
    world["a"].notice = 60
    world.down.add("lb2")
    assert world.run(targets="a").outcomes == {"a": "not drained!"}
    assert (world["a"].state, world["a"].released) == ("maint", False)


def test_with_no_balancer_answering_a_host_is_left_to_go_ahead_alone():
    world = notified(a=60)
    world.variables["drain_coordinator"] = "keeper"
    world.down.add("lb")
    assert world.run(targets="a").outcomes == {"a": "not drained!"}
    assert not world["a"].waiting


def test_a_host_that_answers_with_an_error_is_not_taken_for_dead_nor_a_deaf_one_for_fine():
    world = World()
    world["a"].failing, world["b"].watching = {"status"}, False
    assert world.run(hints="a").outcomes == {"a": "cannot be asked!", "b": "unprotected!"}
    assert world.serving() == ["a", "b", "c"]


def test_an_event_for_a_silent_member_drains_no_peer_of_a_pool_drained_together():
    world = World(drain_together=True)
    world["a"].power_off()
    assert world.run(hints="a").outcomes == {"a": "drained"}
    assert world.serving() == ["b", "c"]


def test_a_host_that_reports_before_it_accepts_logins_is_waited_for():
    world = notified(a=60)
    world.run()
    world["a"].boot()
    world["a"].reachable = False
    assert world.run(hints="a").outcomes == {"a": "stays out!"}
    run = world.start(hints="a").step(12)
    world["a"].reachable = True
    assert run.finish().outcomes == {"a": "restored"}


@pytest.mark.parametrize("calls", range(5, 14))
def test_old_silence_does_not_drain_a_host_that_another_run_has_restored(calls):
    world = notified(a=60)
    world.run()
    world["a"].power_off()
    world["b"].notice = 60
    slow = world.start().step(calls)
    world["a"].boot()
    restoring = world.start("restore", targets="a").step(6)
    slow.finish()
    restoring.finish()
    assert world["a"].serving


def test_a_balancer_that_left_the_settings_is_not_forgotten():
    world = World(drain_from=[{"host": "lb, lb2", "backend": "web"}])
    world["a"].notice = 60
    world.run()
    world["a"].end_notice()
    world.variables["drain_from"] = [{"host": "lb", "backend": "web"}]
    assert world.run().outcomes == {"a": "stays out!"}


@pytest.mark.parametrize("calls", CALLS)
def test_a_host_may_die_at_any_call(calls):
    world = notified(a=60)
    run = world.start(hints="a").step(calls)
    world["a"].power_off()
    assert run.finish().outcomes == {"a": "drained"}
    assert world["a"].state == "maint"


@pytest.mark.parametrize("calls", CALLS)
def test_a_run_that_stops_at_any_call_blocks_no_later_one_and_does_no_harm_if_it_wakes(calls):
    world = notified(a=60)
    stalled_drain = world.start().step(calls)
    world.run()
    assert (world["a"].state, world["a"].released) == ("maint", True)

    world["a"].boot()
    stalled_restore = world.start().step(calls)
    world.run()
    stalled_drain.finish()
    assert world.serving() == ["a", "b", "c"]

    world["a"].notice = 60
    world.run()
    stalled_restore.finish()
    assert (world["a"].state, world["a"].released) == ("maint", True)


@pytest.mark.parametrize("seed", range(100))
def test_interleaved_runs_keep_the_minimum_and_lose_no_host(seed):
    chance = random.Random(seed)
    world = World("abcd", drain_min_available=2)
    world.invariants.append(lambda: len(world.serving()) >= 2)
    runs = []
    for _ in range(60):
        name = chance.choice("abcd")
        if chance.random() < 0.2:
            if world[name].notice is None:
                world[name].notice = chance.uniform(30, 200)
            else:
                world[name].end_notice()
            runs.append(world.start(targets=chance.choice([name, "abcd"]), hints=name))
        if runs:
            chance.choice(runs).step(chance.randint(1, 6))
    chance.shuffle(runs)
    for run in runs:
        run.finish()
    due = [name for name, node in world.nodes.items() if node.has_event]
    assert len(world.serving()) == max(2, 4 - len(due))
    assert set(world.nodes) - set(due) <= set(world.serving())
