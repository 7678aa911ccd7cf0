"""The report for a terminal: a row a host, then each kind of finding once, with its fix."""

from __future__ import annotations

from ...module_utils._core.text import table, visible
from . import words
from .findings import Json

HEADING = ["HOST", "VERDICT", "CLOUD", "POLICY", "NOTICE", "NEXT MAINTENANCE (UTC)", "FINDINGS"]
MOST_DETAILS = 10  # for one kind of finding; the files have them all
MOST_HOSTS = 5  # for one detail


def lines(report: Json) -> list[str]:
    summary = report["summary"]
    text = table([HEADING, *map(_row, report["hosts"])])
    for group in words.groups(report):
        text += ["", *_group(group)]
    text += [
        "",
        f"{words.headline(summary)}, {summary['at_risk']:,} at risk, {summary['unprotected']:,} unprotected."
        f" Maintenance is announced for {summary['with_maintenance']:,}.",
    ]
    return [visible(line) for line in text]


def _row(record: Json) -> list[str]:
    return [
        record["host"],
        record["verdict"].replace("_", " "),
        record["provider"] or "-",
        record["policy"] or "-",
        words.notice(record),
        words.next_maintenance(record),
        ", ".join(dict.fromkeys(finding["code"] for finding in record["findings"])) or "-",
    ]


def _group(group: words.Group) -> list[str]:
    details = [f"  {words.some(hosts, MOST_HOSTS)}: {detail}" for detail, hosts in group.details.items()]
    if len(details) > MOST_DETAILS:
        details[MOST_DETAILS:] = [f"  and {len(details) - MOST_DETAILS:,} more"]
    title = f"{group.severity.upper()} {group.code}: {group.title} ({words.count(len(group.hosts), 'host')})"
    return [title, *details, f"  Fix: {group.fix}"]
