"""Bring files to a wanted state. One comparison gives the change, the diff and check mode's answer."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from .._core.errors import HostgraceError
from .._core.files import write_file


def hidden(content: bytes) -> str:
    return f"({len(content)} bytes, not shown)\n"


def as_text(content: bytes) -> str:
    return content.decode(errors="replace")


@dataclass(frozen=True)
class File:
    path: str
    content: bytes
    mode: int = 0o644
    owner: int = field(default_factory=os.geteuid)
    show: Callable[[bytes], str] = as_text  # what a diff may reveal


class Changes:
    """Makes changes, unless in check mode, and keeps their diff."""

    def __init__(self, check_mode: bool) -> None:
        self.check_mode = check_mode
        self.diff: list[dict[str, str]] = []

    def folder(self, path: str, mode: int) -> None:
        before, after = _access(path), _describe(mode, os.geteuid())
        if before != after and self._record(f"{path}/", before, after):
            _make_folders(path)
            os.chown(path, os.geteuid(), -1)
            os.chmod(path, mode)

    def write(self, file: File) -> bool:
        """Return whether the file had to change."""
        before, after = _access(file.path), _describe(file.mode, file.owner)
        old = Path(file.path).read_bytes() if before else b""
        if (before, old) == (after, file.content):
            return False
        if self._record(file.path, before and before + file.show(old), after + file.show(file.content)):
            _replace(file)
        return True

    def remove(self, path: str) -> bool:
        """Remove a file or a whole folder, and return whether it was there."""
        if not os.path.lexists(path):
            return False
        if self._record(path, "present\n", "absent\n"):
            (shutil.rmtree if stat.S_ISDIR(os.lstat(path).st_mode) else os.unlink)(path)
        return True

    def act(self, what: str, action: Callable[[], object]) -> None:
        self.diff.append({"prepared": what})
        if not self.check_mode:
            action()

    def _record(self, path: str, before: str, after: str) -> bool:
        self.diff.append({"before_header": path, "after_header": path, "before": before, "after": after})
        return not self.check_mode


def require_writable(folders: Iterable[str]) -> None:
    for folder in map(Path, folders):
        nearest = next(place for place in (folder, *folder.parents) if os.path.exists(place))
        if not nearest.is_dir():
            raise HostgraceError(f"cannot make {folder}: {nearest} is not a folder")
        if not os.access(nearest, os.W_OK | os.X_OK):
            advice = "use `become`, or set hostgrace_prefix" if os.geteuid() else "its file system is read-only"
            raise HostgraceError(f"cannot write to {nearest}; {advice}")


def _access(path: str) -> str:
    if not os.path.exists(path):
        return ""
    found = os.stat(path)
    return _describe(stat.S_IMODE(found.st_mode), found.st_uid)


def _describe(mode: int, owner: int) -> str:
    return f"# mode {mode:04o}, owner {owner}\n"


def _make_folders(path: str) -> None:
    umask = os.umask(0o022)  # under a stricter one, a hook's user could not reach its script
    try:
        os.makedirs(path, exist_ok=True)
    finally:
        os.umask(umask)


def _replace(file: File) -> None:
    _make_folders(os.path.dirname(file.path))
    write_file(file.path, file.content, file.mode, durable=True)
    os.chown(file.path, file.owner, -1)
