"""The configuration file: merge a request into it, and show it without its secrets."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from .._agent.settings import current
from .._core.config import VERSION, read_config
from .._core.errors import ConfigError, HostgraceError
from .._core.paths import Paths
from .._core.targets import HIDDEN, redacted
from .._info.installed import has_settings
from .files import File, hidden
from .request import PARTS, Request

Settings = dict[str, Any]


def previous_settings(request: Request, paths: Paths, warn: Callable[[str], None]) -> Settings:
    """Return what the agent goes by: the file or, if that is broken, its last good copy."""
    if not has_settings(paths):
        return {}
    try:
        _, content, complaint = current(paths)
    except ConfigError as error:
        if len(request.parts) < len(PARTS):
            raise HostgraceError(f"{error}; run `protect` to write it afresh") from None
        warn(f"{error}; it is written afresh, so apply any other sets of hooks again")
        return {}
    if complaint:
        warn(f"{complaint}, and the file is written afresh from that")
    return dict(json.loads(content))


def merged(previous: Settings, request: Request) -> Settings:
    """Return the settings with the request's parts replaced, and all others as they were."""
    settings = {"managed": not request.prefix, "watcher": False, "shutdown": None, "hooks": {}, **previous}
    settings["version"] = VERSION
    settings["watcher"] = settings["watcher"] or "watcher" in request.parts
    if request.host is not None:
        settings.update(host=request.host, managed=not request.prefix)
    if request.managed is not None:
        settings["managed"] = request.managed
    if request.shutdown is not None:
        settings["shutdown"] = request.shutdown
    if request.hooks is not None:
        sets = {**settings["hooks"], request.hooks_set: request.hooks}
        settings["hooks"] = {name: hooks for name, hooks in sets.items() if hooks}
    elif "hooks" in request.parts and (installed := settings["hooks"].get(request.hooks_set)):
        raise ConfigError(
            f"hostgrace_hooks is not defined, but this host has {len(installed)} in the set {request.hooks_set!r}."
            " To remove them, set it to []; if it is in group_vars, that folder must be beside the inventory"
        )
    return settings


def config_file(settings: Settings, paths: Paths) -> File:
    return File(paths.config, _format(settings).encode(), 0o600, show=_without_secrets)


def _format(settings: Settings) -> str:
    return json.dumps(settings, indent=2, sort_keys=True) + "\n"


def _without_secrets(content: bytes) -> str:
    try:
        read_config(settings := json.loads(content))
        if host := settings.get("host"):
            host["notify"] = redacted(host.get("notify", []))
        for hooks in settings["hooks"].values():
            for hook in hooks:
                hook["env"] = dict.fromkeys(hook["env"], HIDDEN)
    except (ValueError, ConfigError, LookupError, TypeError):  # not as we write it, so a secret could be anywhere
        return hidden(content)
    return _format(settings)
