"""What an installed agent knows. It is asked through its launcher, as it may be of another release."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from .._core.config import Config, read_config
from .._core.errors import HostgraceError
from .._core.paths import Paths


class Installation:
    """What is missing or unreadable is None or a default; the unreadable also gets a warning."""

    def __init__(self, module: Any, paths: Paths) -> None:
        self._module, self._paths = module, paths

    def config(self) -> Config:
        try:
            return read_config(json.loads(Path(self._paths.config).read_bytes()))
        except FileNotFoundError:
            pass
        except (OSError, ValueError, HostgraceError) as error:
            advice = "; use `become`" if isinstance(error, PermissionError) else ""
            self._module.warn(f"cannot read the agent's settings in {self._paths.config}: {error}{advice}")
        return Config()

    def report(self, command: str) -> dict[str, Any] | None:
        if not os.path.exists(self._paths.launcher):
            return None
        arguments = [self._paths.launcher, command, "--json"]
        code, output, error = self._module.run_command(arguments, expand_user_and_vars=False)
        try:
            return dict(json.loads(output))
        except (ValueError, TypeError):
            self._module.warn(f"`hostgrace {command}` failed with exit code {code}: {error.strip()[-500:]}")
            return None
