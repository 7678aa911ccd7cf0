"""A piece of the user's own work: a file of tasks, or a command."""

from __future__ import annotations

from dataclasses import dataclass

from .calls import Call, Flow, Guard, require


@dataclass(frozen=True)
class Step:
    file: str | None = None
    command: list[str] | None = None

    def run(
        self, host: str, about: dict[str, str], timeout: float, guard: Guard | None = None, boot: str | None = None
    ) -> Flow[None]:
        """Run it on `host`. `about` becomes hostgrace_* variables for tasks, and HOSTGRACE_* ones for a command."""
        if self.command:
            env = {f"HOSTGRACE_{key.upper()}": value for key, value in about.items()}
            args = {"command": self.command, "env": env, "timeout": timeout, "boot": boot}
            yield from require(Call(host, "run_command", args, guard))
            return
        if guard:
            yield from require(Call(host, "check_guard", {"boot": boot}, guard))
        yield from require(Call(host, "run_tasks", {"file": self.file, "about": about, "timeout": timeout}))
