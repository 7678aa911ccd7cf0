"""The report as one HTML page that loads nothing else."""

from __future__ import annotations

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from . import words
from .findings import Json
from .timeline import Timeline

FOLDER = Path(__file__).parent / "templates"


def page(report: Json) -> str:
    """Render with a Jinja of our own, which escapes every value. The page's policy allows one script: ours."""
    jinja = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = (FOLDER / "filter.js").read_text(encoding="utf-8")
    return jinja.get_template("page.html.j2").render(
        report=report,
        groups=words.groups(report),
        timeline=Timeline(report),
        words=words,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
