"""The `computeMetadata/v1` protocol, which Compute Engine and Yandex Cloud share."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter

from .service import MetadataService
from .wire import Reply, Request

ROOT = "/computeMetadata/v1/"
EVENT_KEY = "instance/maintenance-event"
EVENT_VALUES = {"migrate": "MIGRATE_ON_HOST_MAINTENANCE", "terminate": "TERMINATE_ON_HOST_MAINTENANCE"}
PARAMETERS = {
    "alt": "json|text",
    "recursive": "true|false",
    "wait_for_change": "true|false",
    "last_etag": ".+",
    "timeout_sec": "[0-9]+",
}


class TreeService(MetadataService):
    notice_path = EVENT_KEY

    def __init__(self, *args, holds_polls=True, **options):
        super().__init__(*args, **options)
        self.holds_polls = holds_polls  # if not, it ignores the waiting parameters and sends no ETag
        self.overrides: dict[str, str | None] = {}
        self._event = "NONE"
        self._versions: Counter[str] = Counter()

    def set(self, key: str, value: str | None) -> None:
        """Give any key any value, or with None remove it."""
        with self.changing():
            self.overrides[key] = value

    def change_etag(self, key: str = EVENT_KEY) -> None:
        """End the held polls with a new ETag and the old value."""
        with self.changing():
            self._versions[key] += 1

    def _keys(self) -> dict[str, str]:
        raise NotImplementedError

    def _announce(self, kind, starts_in):
        if starts_in is not None:
            raise ValueError(f"{self.provider} gives no date for {kind!r}")
        self._event = EVENT_VALUES[kind]

    def _clear(self, kind):
        if self._event == EVENT_VALUES.get(kind):
            self._event = "NONE"

    def _answer(self, request: Request) -> Reply:
        if request.headers["Metadata-Flavor"] != "Google" or "X-Forwarded-For" in request.headers:
            return Reply(403, "<html><title>Error 403 (Forbidden)</title></html>")
        if request.method != "GET":
            return Reply(405)
        if not all(name in PARAMETERS and re.fullmatch(PARAMETERS[name], v) for name, v in request.query.items()):
            return Reply(400, "Bad parameter")
        if not request.path.startswith(ROOT):
            return Reply(404, "Not Found")
        return self._answer_key(request.path[len(ROOT) :], request)

    def _answer_key(self, key: str, request: Request) -> Reply:
        if self._value(key) is None:
            return self._directory(key, request)
        if self.holds_polls and request.query.get("wait_for_change") == "true":
            known, seconds = request.query.get("last_etag", self._etag(key)), request.query.get("timeout_sec")
            self._hold(request, lambda: self._etag(key) != known, seconds and int(seconds))
        value = self._value(key)
        if value is None:
            return Reply(404, "Not Found")
        headers = {"Content-Type": "application/text", **({"ETag": self._etag(key)} if self.holds_polls else {})}
        return Reply(200, json.dumps(value) if request.query.get("alt") == "json" else value, headers)

    def _directory(self, key: str, request: Request) -> Reply:
        prefix = key.rstrip("/") + "/" if key else ""
        below = {name[len(prefix) :]: value for name, value in self._values().items() if name.startswith(prefix)}
        if not below:
            return Reply(404, "Not Found")
        if key != prefix:
            return Reply(301, "", {"Location": ROOT + prefix})
        if request.query.get("recursive") == "true":
            return Reply.json(_nested(below))
        if request.query.get("wait_for_change") == "true":
            return Reply(400, "A listing cannot be waited on")
        return Reply(200, "".join(sorted({"".join(name.partition("/")[:2]) + "\n" for name in below})))

    def _values(self) -> dict[str, str]:
        values = {EVENT_KEY: self._event, **self._keys(), **self.overrides}
        return {key: value for key, value in values.items() if value is not None}

    def _value(self, key: str) -> str | None:
        return self._values().get(key)

    def _etag(self, key: str) -> str:
        return hashlib.sha256(repr((key, self._value(key), self._versions[key])).encode()).hexdigest()[:16]


def _nested(values: dict[str, str]) -> dict:
    tree: dict = {}
    for path, value in values.items():
        *parents, leaf = re.sub(r"-(\w)", lambda match: match[1].upper(), path).split("/")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[leaf] = value
    return tree
