"""Yandex Cloud. Its metadata says nothing of policy, grace period or preemption."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from .._core.notices import Notice
from . import tree
from .link import Link, MetadataError
from .provider import Provider
from .source import Source

_LONGEST_GRACE = 24 * 3600.0  # the most that the API accepts
_EVENTS = {
    value: Notice(value, kind, value, longest=_LONGEST_GRACE)
    for value, kind in ((tree.MIGRATE, "migrate"), (tree.TERMINATE, "terminate"))
}


class Yandex(Provider):
    name = "yandex"

    @staticmethod
    def recognises(dmi: Callable[[str], str]) -> bool:
        return dmi("sys_vendor").startswith("Yandex")

    def sources(self) -> list[Source]:
        return [Source("maintenance-event", lambda link: tree.maintenance_event(link, _EVENTS))]

    def _identity(self) -> Mapping[str, Callable[[Link], str]]:
        zone, instance = tree.last_part_of("instance/zone"), tree.last_part_of("instance/id")
        return {"project": _folder, "zone": zone, "instance": instance}


def _folder(link: Link) -> str:
    try:
        return tree.last_part_of("instance/vendor/folder-id")(link)
    except MetadataError:  # some instance types have only the other key
        return tree.last_part_of("yandex/folder-id")(link)
