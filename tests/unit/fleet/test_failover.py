"""Moving the active role. The world checks after every call that no two hosts are active."""

from __future__ import annotations

import random

import pytest

from tests.support.paper_pool import World

STEPS = ("ready", "demote", "promote", "verify", "fence", "rejoin")


def with_role(names="abc", without=(), **variables):
    steps = {step: {"run": step} for step in STEPS if step not in without}
    world = World(names, failover={"unit": "app", **steps}, **variables)
    world["a"].active = True
    assert world.run().outcomes == {}
    return world


def test_with_no_holder_on_record_a_silent_host_that_is_out_may_still_be_active():
    world = World("ab", failover={"unit": "app"})
    world["a"].active, world["a"].reachable, world["b"].guarded = True, False, False
    world.run(hints="a")
    world["b"].guarded = True
    assert "no failover!" in world.run(targets="b", hints="b").outcomes["a"]
    assert world.actives() == ["a"]


def test_the_role_moves_and_the_old_active_rejoins_with_no_failback():
    world = with_role()
    world["a"].notice = 60
    assert world.run(check=True).outcomes == {"a": "would drain", "b": "would promote"}
    assert world.run(targets="a").outcomes == {"a": "demoted, drained", "b": "promoted"}
    world["a"].boot()
    assert world.run().outcomes == {"a": "restored"}
    assert world.steps == ["ready b", "demote a", "promote b", "verify b", "rejoin a"]
    assert world.actives() == ["b"]


def test_capacity_never_blocks_a_failover():
    world = with_role(drain_min_available=3)
    world["a"].notice = 60
    assert world.run().outcomes == {"a": "demoted, held back", "b": "promoted"}


def test_with_no_fit_peer_the_active_carries_on():
    world = with_role()
    world["a"].notice, world["b"].notice, world["c"].failing = 10, 60, {"ready"}
    assert world.run().outcomes == {"a": "held back, no failover!", "b": "drained"}
    assert world.actives() == ["a"]


@pytest.mark.parametrize(("failing", "fate"), [({"verify"}, "demoted!"), ({"promote", "stop"}, "fenced!")])
def test_a_half_promoted_host_is_stood_down_before_the_next_is_tried(failing, fate):
    world = with_role()
    world["a"].notice, world["b"].failing = 60, failing
    outcomes = world.run().outcomes
    assert fate in outcomes["b"]
    assert world.actives() == ["c"]


def test_a_silent_active_is_drained_but_keeps_the_role_until_it_is_proved_off():
    world = with_role(without=["fence"])
    world["a"].reachable = False
    assert world.run(hints="a").outcomes == {"a": "drained, no failover!"}
    world.now += 86400
    assert world.run().outcomes == {"a": "no failover!, stays out"}
    world["a"].power_off()
    assert world.run(fenced="a").outcomes == {"a": "stays out, taken as fenced", "b": "promoted"}


def test_a_silent_active_that_nothing_points_at_is_not_fenced():
    world = with_role()
    world["a"].reachable = False
    assert world.run().outcomes == {"a": "no answer!"}
    assert world.steps == []


def test_a_holder_that_only_rebooted_gets_the_role_back():
    world = with_role()
    world["a"].boot()
    assert world.run().outcomes == {"a": "promoted"}


def test_a_first_run_elects_nobody_while_a_silent_host_may_be_active():
    world = World(failover={"unit": "app"})
    world["c"].reachable = False
    assert world.run().outcomes == {"c": "no answer!", "pool": "no failover!"}
    world["c"].reachable = True
    assert world.run().outcomes == {"a": "promoted"}


def test_a_holder_that_left_the_inventory_needs_the_operators_word():
    world = with_role()
    del world.nodes["a"]
    assert world.run().outcomes == {"a": "no failover!"}
    assert world.run(fenced="a").outcomes == {"a": "taken as fenced", "b": "promoted"}


@pytest.mark.parametrize("calls", range(1, 36))
def test_a_promotion_that_stalls_cannot_wake_up_on_a_host_that_was_fenced_and_booted(calls):
    world = with_role()
    world["a"].notice = 60
    stalled = world.start().step(calls)
    world["b"].reachable = False
    world.run(hints="b")
    assert world.actives() == ["c"]
    world["b"].reachable = True
    world["b"].boot()
    stalled.finish()
    assert world.actives() == ["c"]


@pytest.mark.parametrize("seed", range(120))
def test_no_mix_of_faults_and_runs_makes_two_actives_or_a_dead_end(seed):
    chance = random.Random(seed)
    world, runs = with_role(), []
    mishaps = [
        lambda node: setattr(node, "notice", 60),
        lambda node: setattr(node, "reachable", not node.reachable),
        lambda node: setattr(node, "failing", {chance.choice([*STEPS, "stop"])}),
        lambda node: node.power_off(),
        lambda node: node.boot(),
    ]
    for _ in range(80):
        name = chance.choice("abc")
        if chance.random() < 0.12:
            chance.choice(mishaps)(world[name])
            runs.append(world.start(hints=name))
        if runs:
            chance.choice(runs[-3:]).step(chance.randint(1, 8))
    for node in world.nodes.values():
        node.reachable, node.failing = True, set()
        node.end_notice() if node.on else node.boot()
    world.run()
    assert len(world.actives()) == 1
    assert world.serving() == ["a", "b", "c"]
    for run in runs:
        run.finish()


def test_without_a_unit_the_first_run_adopts_the_host_that_passes_verify():
    world = World(failover={step: {"run": step} for step in STEPS})
    world["a"].failing = {"verify"}
    assert world.run().outcomes == {"pool": "no failover!"}
    world["c"].failing = {"verify"}
    assert world.run().outcomes == {}
    assert world.actives() == ["b"]
    assert {step.split()[0] for step in world.steps} == {"verify"}


def test_nobody_is_promoted_while_a_member_has_no_guard():
    world = World(failover={"unit": "app"})
    world["c"].guarded = False
    assert world.run().outcomes == {"pool": "no failover!"}
    assert world.actives() == []


@pytest.mark.parametrize("rebooted", [False, True])
def test_an_outdated_record_moves_nothing(rebooted):
    world = with_role()
    outdated = world.files["lb", "pool-pool"]
    world["a"].notice = 60
    world.run()
    world["a"].boot()
    world.run()
    if rebooted:
        world["b"].boot()
    world.files["lb", "pool-pool"] = outdated
    assert world.run().outcomes == {"a": "no failover!"}
    assert world.actives() == ([] if rebooted else ["b"])


def test_a_holder_that_dies_in_its_demotion_is_drained_even_with_no_fence():
    world = with_role(without=["fence"])
    world["a"].notice = 60
    run = world.start("drain")
    while "demote a" not in world.steps:
        run.step()
    world["a"].reachable = False
    assert run.finish().outcomes == {"a": "drained, no failover!"}
