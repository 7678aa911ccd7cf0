"""Whether a shutdown gets the hooks. Only evidence skips them, and each piece is fetched only if it matters."""

from __future__ import annotations

from typing import NamedTuple, Protocol


class Evidence(Protocol):
    reboot: bool

    def shows_notice(self, linger: bool) -> bool | None:
        """None if metadata can't be read. With `linger`, keep looking briefly for a value that lags the button."""

    def began_inside(self) -> bool: ...

    def live_migrates(self) -> bool: ...


class Verdict(NamedTuple):
    runs_hooks: bool
    reason: str


def judge(when: str, evidence: Evidence) -> Verdict:
    if when == "always":
        return Verdict(True, "hostgrace_shutdown_when is always")
    notice = evidence.shows_notice(linger=when == "announced")
    if notice is None:
        return Verdict(True, "the reason is unknown, as metadata can't be read")
    if notice:
        return Verdict(True, "metadata shows a notice")
    if when == "announced":
        return Verdict(False, "metadata shows no notice")
    if evidence.reboot:
        return Verdict(False, "it is a reboot, with no notice")
    if evidence.live_migrates():
        return Verdict(False, "this VM live-migrates, and there is no notice")
    if evidence.began_inside():
        return Verdict(False, "it began inside the guest, with no notice")
    return Verdict(True, "there is no notice, but the cloud may be the cause")
