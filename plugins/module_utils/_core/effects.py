"""What the engine asks of the world."""

from __future__ import annotations

from typing import NamedTuple, Union

from .hooks import Hook
from .state import Event, Run


class Start(NamedTuple):
    run: Run
    hook: Hook
    argv: list[str]
    kind: str
    seconds_left: float
    deadline_known: bool


class Halt(NamedTuple):
    """Signal a run and all its children: SIGTERM, or SIGKILL with `force`."""

    run: Run
    force: bool


class Say(NamedTuple):
    text: str
    trouble: bool = False


class Notify(NamedTuple):
    id: str
    stage: str
    event: Event
    detail: str
    seconds_left: Union[float, None] = None


class Archive(NamedTuple):
    event: Event


class Approve(NamedTuple):
    """Tell the cloud that it may begin."""

    notice_id: str


Effect = Union[Start, Halt, Say, Notify, Archive, Approve]
