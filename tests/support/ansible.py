"""Build and install the collection as a user would, and run Ansible against it."""

from __future__ import annotations

import json
import os
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .commands import run

CHECKOUT = Path(__file__).parents[2]
BIN = Path(os.environ.get("HOSTGRACE_TEST_ANSIBLE_BIN", Path(sys.executable).parent))
HOST_PYTHON = os.environ.get("HOSTGRACE_TEST_HOST_PYTHON", sys.executable)
LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": HOST_PYTHON}
LOCALHOST = {"all": {"hosts": {"localhost": LOCAL}}}


def install_collection(directory: Path) -> Path:
    """Build the work tree into a tarball in `directory`, install that, and return the collections path."""
    run(BIN / "ansible-galaxy", "collection", "build", CHECKOUT, "--output-path", directory, cwd=directory)
    (tarball,) = directory.glob("*.tar.gz")
    path = directory / "collections"
    run(BIN / "ansible-galaxy", "collection", "install", "--offline", tarball, "-p", path, cwd=directory)
    return path


@dataclass(frozen=True)
class Run:
    """What a finished Ansible command said."""

    returncode: int
    output: str

    @property
    def recap(self) -> dict[str, dict[str, int]]:
        """The play recap, as in `recap["web1"]["changed"]`."""
        rows = re.findall(r"^(\S+)\s+: (ok=.*)$", self.output, re.MULTILINE)
        return {host: {key: int(count) for key, count in re.findall(r"(\w+)=(\d+)", row)} for host, row in rows}

    @property
    def changed(self) -> int:
        return sum(row["changed"] for row in self.recap.values())


@dataclass(frozen=True)
class Ansible:
    """Runs Ansible outside the checkout. Calls share nothing, so threads may make several at once."""

    collections: Path
    directory: Path

    def environment(self) -> dict[str, str]:
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}
        return inherited | {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_HOME": str(self.directory / "home"),
            "ANSIBLE_COLLECTIONS_PATH": str(self.collections),
            "ANSIBLE_PIPELINING": "true",
            "ANSIBLE_NOCOLOR": "true",
            "ANSIBLE_FORKS": "10",
        }

    def playbook(
        self,
        playbook: str | Path | Sequence[Mapping[str, Any]],
        inventory: Mapping[str, Any] | Path = LOCALHOST,
        *arguments: str,
        variables: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        fails: bool | None = False,
    ) -> Run:
        """Run a playbook given by full name, by path or as a list of plays. `fails=None` takes either outcome."""
        source = playbook if isinstance(playbook, (str, Path)) else self._file(playbook)
        extra = ["-e", f"@{self._file(variables)}"] if variables else []
        result = self._run("ansible-playbook", inventory, [source, *extra, *arguments], env)
        if fails is not None and fails != bool(result.returncode):
            raise AssertionError(f"ansible-playbook exited with {result.returncode}\n{result.output}")
        return result

    def module(
        self,
        name: str,
        options: Mapping[str, Any],
        *arguments: str,
        inventory: Mapping[str, Any] | Path = LOCALHOST,
        host: str = "localhost",
        env: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """Run one module on one host and return its result, with `failed` always set."""
        result = self._run("ansible", inventory, [host, "-m", name, "-a", json.dumps(options), *arguments], env)
        _, found, rest = result.output.partition(" => {")
        if not found:
            raise AssertionError(f"{name} gave no result\n{result.output}")
        return {**json.JSONDecoder().raw_decode("{" + rest)[0], "failed": bool(result.returncode)}

    def _run(
        self,
        program: str,
        inventory: Mapping[str, Any] | Path,
        arguments: Sequence[str | Path],
        env: Mapping[str, str] | None,
    ) -> Run:
        hosts = inventory if isinstance(inventory, Path) else self._file(inventory)
        environment = {**self.environment(), **(env or {})}
        result = run(BIN / program, "-i", hosts, *arguments, check=False, cwd=self.directory, env=environment)
        return Run(result.returncode, result.stdout + result.stderr)

    def _file(self, data: object) -> Path:
        with tempfile.NamedTemporaryFile("w", suffix=".yml", dir=self.directory, delete=False) as file:
            yaml.safe_dump(json.loads(json.dumps(data, default=str)), file, sort_keys=False)
        return Path(file.name)
