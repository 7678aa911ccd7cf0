"""Writing a file so that a reader sees the old content or the new, never a part."""

from __future__ import annotations

import os
from contextlib import suppress

BUFFER = 8192  # left to choose, `open` would ask the kernel, and hooks wait for some of these files


def write_file(path: str, data: bytes, mode: int = 0o600, durable: bool = False) -> None:
    """Replace `path`. With `durable`, the new content has reached the disk when this returns."""
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb", BUFFER) as file:
            file.write(data)
            file.flush()
            os.fchmod(file.fileno(), mode)
            if durable:
                os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError:
        with suppress(OSError):
            os.unlink(draft)
        raise
    if durable:
        sync_folder(os.path.dirname(path))


def sync_folder(path: str) -> None:
    folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
