"""What the rest of the collection may ask of a cloud, from inside one of its VMs."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Optional, TypeVar
from urllib.parse import urlsplit

from .._core.notices import Reading
from .link import Link, MetadataError
from .source import Source

T = TypeVar("T")

LINK_LOCAL = "http://169.254.169.254"  # every cloud's own address; a name would fail with DNS


@dataclass(frozen=True)
class Scheduling:
    """How the cloud treats this VM. None is what its metadata doesn't say."""

    live_migrates: Optional[bool] = None
    preemptible: Optional[bool] = None
    automatic_restart: Optional[bool] = None


class Provider:
    """One cloud's metadata service. No method raises on a bad answer or outlasts its timeout."""

    name: str
    preempt_warning = 0.0  # the seconds by which that notice comes before the power button
    stops_by_button = True  # the cloud stops a VM with the ACPI button, so its stops differ from those typed inside

    def __init__(self, endpoint: str | None = None) -> None:
        self.endpoint = endpoint or LINK_LOCAL
        parts = urlsplit(self.endpoint)
        self._address = (parts.hostname or "", parts.port or 80)

    @staticmethod
    def recognises(dmi: Callable[[str], str]) -> bool:
        """Say whether this is one of the cloud's VMs, given a reader of DMI fields."""
        raise NotImplementedError

    def sources(self) -> list[Source]:
        raise NotImplementedError

    def shutdown_window(self, preemptible: bool | None) -> float:
        """Return the seconds from the power button to the cut; the fewest, if `preemptible` is not known."""
        return 30.0

    def scheduling(self, timeout: float) -> Scheduling | None:
        return self._ask({"": self._scheduling}, timeout).get("")

    def identity(self, timeout: float) -> dict[str, str]:
        """Return those of `project`, `zone` and `instance` that could be read, as the cloud's API wants them."""
        return self._ask(self._identity(), timeout)

    def shutdown_scripts(self, timeout: float) -> list[str]:
        """Name the scripts in metadata that the cloud's guest agent runs at power-off, beside our hooks."""
        return []

    def look(self, timeout: float, urgent_only: bool = False) -> list[Reading]:
        """Read each source once."""
        reads = {source.name: source.read for source in self.sources() if source.urgent or not urgent_only}
        readings = self._ask(reads, timeout)
        return [readings.get(name, Reading(name, None, "no answer in time")) for name in reads]

    def watch(self, emit: Callable[[Reading], None]) -> threading.Event:
        """Pass on every reading, from a daemon thread for each source, until the returned event is set."""
        stop = threading.Event()
        for source in self.sources():
            arguments = (self._address, emit, stop)
            threading.Thread(target=source.follow, args=arguments, name=source.name, daemon=True).start()
        return stop

    def approve(self, notice_id: str) -> bool:
        """Let the cloud start the work now, if it can be told and no other VM is affected. Say whether it was."""
        return False

    def _scheduling(self, link: Link) -> Scheduling:
        return Scheduling()

    def _identity(self) -> Mapping[str, Callable[[Link], str]]:
        raise NotImplementedError

    def _ask(self, questions: Mapping[str, Callable[[Link], T]], timeout: float) -> dict[str, T]:
        """Ask side by side, and return the answers that came in time. Threads also bound a slow name look-up."""
        deadline = time.monotonic() + timeout
        answers: dict[str, T] = {}

        def ask(name: str) -> None:
            with closing(Link(self._address, timeout)) as link, suppress(MetadataError):
                answers[name] = questions[name](link)

        threads = [threading.Thread(target=ask, args=(name,), daemon=True) for name in questions]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        return {name: answers[name] for name in questions if name in answers}
