"""One run's grip on a pool's active role: each act that gives the role or takes it away, under the run's token."""

from __future__ import annotations

from .calls import CONTROLLER, Call, CallFailed, Flow, Guard, NoAnswer, require
from .pools import Failover
from .run import Run
from .sight import Sight
from .steps import Step


class Baton:
    def __init__(self, run: Run, sights: dict[str, Sight]) -> None:
        self.run = run
        self.sights = sights
        self.role = run.record.role  # as we last wrote it
        self.old = self.role.holder

    def write(self, **changes: object) -> Flow[None]:
        """Every write raises the token, so one with no changes shuts other runs out."""
        yield from self.run.change_role(self.role.token, **changes)
        self.role = self.run.record.role

    def settings(self, host: str) -> Failover:
        member = self.run.pool.members.get(host)
        return (member and member.failover) or Failover()

    def check(self, step: Step | None, host: str) -> Flow[None]:
        """Run a step that only reads."""
        if step:
            yield from step.run(host, self._about(host), self.settings(host).timeout)

    def grant(self, host: str) -> Flow[None]:
        failover = self.settings(host)
        args = {"boot": self.sights[host].boot, "unit": failover.unit, "timeout": failover.timeout}
        yield from require(Call(host, "grant", args, self._guard()))

    def promote(self, host: str) -> Flow[None]:
        failover, boot = self.settings(host), self.sights[host].boot
        yield from self.grant(host)
        yield from self._act(failover.promote, host, boot)
        yield from self._act(failover.verify, host, boot)

    def take_from(self, host: str) -> Flow[str]:
        """Return only with proof that `host` is not active, and say what that is."""
        try:
            yield from self._demote(host)
        except CallFailed as error:
            if isinstance(error, NoAnswer):
                self.sights[host].silence = str(error)
            return (yield from self._fence(host, str(error)))
        return "demoted"

    def _demote(self, host: str) -> Flow[None]:
        if host not in self.sights:
            raise CallFailed("it is no longer in the pool")
        if self.sights[host].silence:
            raise CallFailed("it does not answer")
        failover = self.settings(host)
        revoke = Call(host, "revoke", {"unit": failover.unit, "timeout": failover.timeout}, self._guard())
        try:
            yield from self._act(failover.demote, host, boot=None)
        except CallFailed as error:
            if not isinstance(error, NoAnswer):
                yield [revoke]  # no proof without the user's step, but better than leaving it active
            raise
        yield from require(revoke)

    def _fence(self, host: str, trouble: str) -> Flow[str]:
        if host in self.run.order.fenced:
            return "taken as fenced"
        failover = self.settings(host)
        if failover.cloud:
            (reply,) = yield [Call(CONTROLLER, "is_stopped", {"options": failover.cloud})]
            if reply.ok and reply.value:
                return "shown stopped"
            trouble += f"; {reply.error or 'the cloud does not show it stopped'}"
        if failover.fence:
            yield from self.write()  # no host checks our token for a fence, so the coordinator does
            try:
                yield from failover.fence.run(CONTROLLER, self._about(host), failover.timeout)
                self.sights[host].silence = "it has been fenced"
                return "fenced"
            except CallFailed as error:
                trouble += f"; fencing failed: {error}"
        advice = f"once you know that it is off, run again with hostgrace_drain_fenced={host}"
        raise CallFailed(f"{host} may still be active ({trouble}); {advice}")

    def _act(self, step: Step | None, host: str, boot: str | None) -> Flow[None]:
        if step:
            yield from step.run(host, self._about(host), self.settings(host).timeout, self._guard(), boot)

    def _about(self, host: str) -> dict[str, str]:
        return {"host": host, "active": self.old or ""}

    def _guard(self) -> Guard:
        return Guard(self.run.role_subject, self.role.token)
