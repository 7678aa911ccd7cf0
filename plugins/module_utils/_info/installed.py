"""What an installed agent knows. It is asked through its launcher, as it may be of another release."""

from __future__ import annotations

import json
import os
from typing import Any

from .._agent import settings
from .._core.config import Config
from .._core.errors import HostgraceError
from .._core.paths import Paths


def has_settings(paths: Paths) -> bool:
    return os.path.exists(paths.config) or os.path.exists(settings.last_good_file(paths))


def installed_config(paths: Paths) -> Config:
    """Return the configuration that the agent goes by; the defaults where there is no agent."""
    return settings.current(paths)[0] if has_settings(paths) else Config()


def ask_agent(module: Any, paths: Paths, command: str) -> dict[str, Any] | None:
    """Return the document that the command prints, or None where there is no agent."""
    if not os.path.exists(paths.launcher):
        return None
    code, output, error = module.run_command(["sh", paths.launcher, command, "--json"], expand_user_and_vars=False)
    try:
        return dict(json.loads(output))
    except (ValueError, TypeError):
        raise HostgraceError(f"`hostgrace {command}` failed with exit code {code}: {error.strip()[-500:]}") from None
