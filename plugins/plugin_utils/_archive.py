"""Pack the agent as one zipapp. The same sources always give the same bytes."""

from __future__ import annotations

import io
import zipfile
from pathlib import Path

SOURCES = Path(__file__).parent.parent / "module_utils"
PACKAGES = ("_core", "_metadata", "_agent")
MAIN = b"import sys\n\nfrom hostgrace._agent.cli import main\n\nsys.exit(main())\n"


def pack_agent() -> bytes:
    members = {"__main__.py": MAIN, "hostgrace/__init__.py": b""}
    for package in PACKAGES:
        for source in (SOURCES / package).rglob("*.py"):
            members[f"hostgrace/{source.relative_to(SOURCES)}"] = source.read_bytes()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:  # not compressed: builds of zlib differ in their output
        for name, content in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()
