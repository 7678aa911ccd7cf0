"""Wording and grouping that the table and the page share."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._core.durations import format_duration
from .findings import KINDS, Json


@dataclass
class Group:
    """One kind of finding across the fleet."""

    code: str
    severity: str
    title: str
    fix: str
    details: dict[str, list[str]] = field(default_factory=dict)  # what was seen, and on which hosts

    @property
    def hosts(self) -> list[str]:
        return list(dict.fromkeys(host for hosts in self.details.values() for host in hosts))


def groups(report: Json) -> list[Group]:
    """Return the kinds of finding that occur, gravest first."""
    by_code = {code: Group(code, *kind) for code, kind in KINDS.items()}
    for record in report["hosts"]:
        for finding in record["findings"]:
            by_code[finding["code"]].details.setdefault(finding["detail"], []).append(record["host"])
    return [group for group in by_code.values() if group.details]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def headline(summary: Json) -> str:
    return f"{summary['protected']:,} of {count(summary['hosts'], 'host')} protected"


def some(hosts: list[str], most: int) -> str:
    return ", ".join(hosts[:most]) + (f" and {len(hosts) - most:,} more" if len(hosts) > most else "")


def date(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ")


def when(window: Json) -> str:
    if window["start"] is None:
        return "now" if window["due"] else "with no date"
    return date(window["start"]) + (", due now" if window["due"] else "")


def notice(record: Json) -> str:
    seconds = record["grace_period"]
    return "-" if seconds is None else format_duration(seconds) if seconds else "none"


def next_maintenance(record: Json) -> str:
    if not record["upcoming"]:
        return "-"
    first, *later = record["upcoming"]
    return f"{first['kind']} {when(first)}" + (f" (+{len(later)})" if later else "")
