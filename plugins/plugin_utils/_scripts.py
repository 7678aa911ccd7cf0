"""Turn a hook's `script`, a file on the controller, into a command on the host."""

from __future__ import annotations

import base64
import codecs
import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._core import schema
from ..module_utils._core.errors import ConfigError

LARGEST = 16 * 1024 * 1024
_COMMAND_OF = {"script": "run", "undo_script": "undo"}


class Scripts:
    def __init__(self, loader: Any, folders: list[str], destination: str) -> None:
        self._loader = loader
        self._folders = [Path(folder) for folder in dict.fromkeys(folders)]
        self._destination = destination
        self.files: dict[str, str] = {}  # path on the host: content, in base64

    def resolve(self, raw: Any) -> Any:
        """Return the hook with commands in place of its scripts. Any other fault is for `read_hooks` to name."""
        if not isinstance(raw, Mapping):
            return raw
        hook = {str(key).strip().lower(): value for key, value in raw.items() if value is not None}
        for key, command in _COMMAND_OF.items():
            if key in hook:
                with schema.within(f"hook {hook.get('name', '')!r:.90}: {key}"):
                    if command in hook:
                        raise ConfigError(f"give `{command}` or `{key}`, not both")
                    hook[command] = self._command(hook.pop(key), hook.get("user"))
        return hook

    def _command(self, value: Any, user: Any) -> list[Any]:
        name, *arguments = value if isinstance(value, list) and value else [value]
        source = self._find(schema.text(name))
        content = runnable(self._read(source), source.suffix)
        digest = hashlib.sha256(f"{user}\0".encode() + content).hexdigest()[:16]  # each user gets a copy
        path = f"{self._destination}/{digest}-{re.sub(r'[^A-Za-z0-9_.-]', '_', source.name)[-100:]}"
        self.files[path] = base64.b64encode(content).decode()
        return [path, *arguments]

    def _find(self, name: str) -> Path:
        given = Path(name).expanduser()
        places = dict.fromkeys(folder / below / given for folder in self._folders for below in ("files", ""))
        for place in places:
            if place.is_file():
                return place
        raise ConfigError(f"there is no file {name!r} on the controller; looked for {', '.join(map(str, places))}")

    def _read(self, source: Path) -> bytes:
        if source.stat().st_size > LARGEST:
            raise ConfigError(f"{source} is larger than the limit of {LARGEST >> 20} MiB")
        try:
            decrypted = self._loader.get_real_file(str(source))
            content = Path(decrypted).read_bytes()
        except (AnsibleError, OSError) as error:
            raise ConfigError(f"cannot read {source}: {error}") from None
        self._loader.cleanup_tmp_file(decrypted)
        return content


def runnable(content: bytes, suffix: str) -> bytes:
    """Mend what stops the kernel from running a script: a BOM, CRLF, no #! line. Binaries stay as they are."""
    if b"\0" in content:
        if not content.startswith((b"\x7fELF", b"#!")):
            raise ConfigError("the file is neither a Linux program nor plain text; save a script as UTF-8")
        return content
    content = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").lstrip()
    if not content:
        raise ConfigError("the file is empty")
    if b"\r" in content.partition(b"\n")[0]:
        raise ConfigError("its lines end in a lone CR; save it with LF")
    interpreter = {".py": b"/usr/bin/env python3", ".bash": b"/bin/bash"}.get(suffix.lower(), b"/bin/sh")
    return content if content.startswith(b"#!") else b"#!" + interpreter + b"\n" + content
