"""All that a host remembers. These classes are the stored format: change them only with a migration.

Times are Unix times on the agent's steady clock, which no change to the system clock moves during an event.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Optional

from .hooks import Hook
from .notices import KINDS, Notice

VERSION = 1

REQUEST = "request"  # the source of a drain that someone asked for
DRILL = "drill"  # the source of a made-up notice

FAILURES = ("failed", "timed_out", "out_of_time", "skipped")
EVENT_WAS_OVER = "the event was over"  # the note on a hook that was no longer needed


@dataclass
class Tracked:
    """A notice, and what we have learnt about it since we first saw it."""

    source: str
    notice: Notice
    seen: float
    saw_begin: bool = False  # the read before had succeeded, so `seen` is when it began
    date: Optional[float] = None  # the notice's date on our clock
    due_since: Optional[float] = None
    expires: Optional[float] = None  # set when it outlives a reboot
    unconfirmed: bool = False  # last read before a reboot, and not due then: the work may be long done
    over: bool = False  # still listed, but it has happened
    heeded: bool = False  # its time as an advisory has had its event


@dataclass
class Run:
    """One execution of a hook or an undo, or the record that there was none."""

    id: str
    hook: str
    phase: str
    boot: int
    status: str  # running, ok, one of FAILURES, cut_off or never_began
    began: float
    ended: Optional[float] = None
    exit_code: Optional[int] = None
    output: str = ""
    note: str = ""
    order: int = 0
    needs: Optional[float] = None
    timeout: Optional[float] = None
    stopped_as: str = ""  # the status that it will get, once it has been sent SIGTERM
    kill_at: Optional[float] = None


@dataclass
class Event:
    """Due notices that overlap, the power-off that follows, and the way back."""

    id: str
    began: float
    kinds: list[str] = field(default_factory=list)
    due_kinds: list[str] = field(default_factory=list)  # those that are still due
    detail: str = ""
    drill: bool = False
    requested: bool = False  # someone asked for it, and no notice of the cloud has joined it
    released: bool = False  # a pool member's hooks may start
    waiting: bool = False  # the playbook holds this host back
    alone_since: Optional[float] = None  # it gave up on the playbook and set the marker
    power_off: Optional[float] = None
    powering_off: bool = False  # in this boot
    ended: Optional[float] = None  # from here on, only undos run
    outcome: str = ""
    runs_made: int = 0
    runs: list[Run] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return next((kind for kind in KINDS if kind in self.kinds), self.kinds[0])

    @property
    def name(self) -> str:
        """What it counts as."""
        return DRILL if self.drill else "drain" if self.requested else self.kind

    @property
    def live_kinds(self) -> list[str]:
        """The kinds that call for hooks now. At power-off all do, as a notice can vanish just before the button."""
        return self.kinds if self.powering_off else self.due_kinds

    @property
    def running(self) -> list[Run]:
        return [run for run in self.runs if run.status == "running"]


@dataclass
class Undo:
    hook: Hook  # as it was when it started
    attempts: int = 0
    retry_at: float = 0.0
    error: str = ""


@dataclass
class Stop:
    """The shutdown that is under way."""

    began: float
    outside: bool  # it may be the cloud's doing
    runs_hooks: bool = False


@dataclass
class State:
    version: int
    serial: int = 0  # rises with each change, to tell the newest of the copies
    boot: int = 0
    boot_id: str = ""
    epoch: float = 0.0  # the steady clock is this plus the time since boot
    guarded: bool = False  # a clean shutdown would be recorded, so a boot without one is a host failure
    failed: Optional[float] = None  # when the host last booted after such a failure
    stop: Optional[Stop] = None
    tracked: list[Tracked] = field(default_factory=list)
    event: Optional[Event] = None
    undos: list[Undo] = field(default_factory=list)  # in the order that their hooks started
    drained: bool = False
    totals: dict[str, int] = field(default_factory=dict)


@dataclass
class HistoryLine:
    version: int
    event: Event
