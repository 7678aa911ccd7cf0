"""What a host's state means at one moment: what is due, which hooks are wanted, and by when. Nothing is changed."""

from __future__ import annotations

from . import hold, schedule, tracking
from .budget import Budget
from .config import Config
from .deadline import Deadline, deadline_of
from .hooks import Hook
from .schedule import Job
from .state import DRILL, REQUEST, Event, State, Tracked

KILL_MARGIN = 0.5  # we kill just before systemd would, and so live to record it


class Situation:
    def __init__(self, state: State, config: Config, budget: Budget, now: float) -> None:
        self.state, self.config, self.budget, self.now = state, config, budget, now

    def due(self) -> list[Tracked]:
        going_down = self.state.stop is not None
        return [
            item
            for item in self.state.tracked
            if item.source == DRILL or tracking.is_due(item, self.config.host, self.now, going_down)
        ]

    def listed(self) -> list[Tracked]:
        """The cloud's notices that can explain a shutdown. One that we took to be over may have meant this one."""
        cloud = (item for item in self.state.tracked if item.source not in (REQUEST, DRILL))
        return [item for item in cloud if tracking.is_near(item, self.config.host, self.now, going_down=True)]

    def advice(self) -> list[Tracked]:
        """The advisories that someone has asked to act on."""
        host = self.config.host
        fresh = [item for item in self.state.tracked if tracking.is_fresh_advice(item, host, self.now)]
        return fresh if fresh and self.is_wanted("advisory") else []

    def is_drilling(self) -> bool:
        return any(item.source == DRILL for item in self.state.tracked)

    def is_only_requested(self) -> bool:
        """Whether all that is due is a drain that someone asked for."""
        return {item.source for item in self.due()} == {REQUEST}

    def is_pressing(self) -> bool:
        """Whether something real calls for hooks."""
        stop = self.state.stop
        return bool(stop and stop.runs_hooks) or any(item.source != DRILL for item in self.due())

    def is_idle_pause(self) -> bool:
        """Whether all that is due is a migration, which nobody has asked to act on."""
        only_pauses = all(item.notice.kind == "migrate" for item in self.due())
        return only_pauses and not self.state.stop and not self.is_wanted("migrate")

    def causes(self) -> dict[str, str]:
        """The kinds that an event has now, each with its detail."""
        causes = {item.notice.kind: item.notice.detail for item in self.due()}
        if self.state.stop and self.is_pressing():
            causes.update({item.notice.kind: item.notice.detail for item in self.listed()})
            causes["shutdown"] = "the host is going down"
        elif not self.state.stop and not self.is_drilling() and (advice := self.advice()):
            causes["advisory"] = advice[0].notice.detail
        return causes

    def is_wanted(self, kind: str) -> bool:
        return kind in self.config.host.drain_events or any(kind in hook.events for hook in self.config.hooks)

    def pending(self, event: Event) -> list[Job]:
        return schedule.pending(event, event.live_kinds, self.config.hooks, self.state.boot)

    def hooks_done(self, event: Event) -> bool:
        if event.ended is not None:
            return True
        return not (event.running or self.pending(event) or hold.is_held(event, self.config.host))

    def has_waited_enough(self, event: Event) -> bool:
        """Whether a pool member can hold its hooks for the drain playbook no longer."""
        host, deadline = self.config.host, self.deadline(event)
        return hold.is_held(event, host) and self.now >= hold.marker_time(
            event, self.hooks_ahead(event), deadline, host
        )

    def hooks_ahead(self, event: Event) -> list[Hook]:
        """The hooks to leave time for: in place of one that will be skipped, the emergency hooks."""
        hooks, most = [job.hook for job in self.pending(event)], self.deadline(event).latest - self.now
        fitting = [hook for hook in hooks if schedule.fits(hook, most)]
        if len(fitting) == len(hooks):
            return hooks
        for_this = (hook for hook in self.config.hooks if set(event.live_kinds).intersection(hook.events))
        return fitting + [hook for hook in for_this if "emergency" in hook.phase and schedule.fits(hook, most)]

    def button(self, event: Event) -> float | None:
        """When the budget began. A shutdown that calls for no hooks still bounds those that are running."""
        if event.powering_off:
            return event.power_off
        return self.state.stop.began if self.state.stop else None

    def deadline(self, event: Event) -> Deadline:
        if (button := self.button(event)) is not None:
            return Deadline.at(button + self.budget.hooks_until)
        return deadline_of(self.due(), self.config.host, self.budget, self.now)

    def emergency_deadline(self, event: Event) -> Deadline:
        if (button := self.button(event)) is not None:
            return Deadline.at(button + self.budget.kill_at - KILL_MARGIN)
        return self.deadline(event)
