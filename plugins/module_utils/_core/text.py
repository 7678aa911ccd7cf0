"""Text for a terminal or a log, which nothing that a hook, a host or a cloud said can drive."""

from __future__ import annotations

from collections.abc import Iterable


def visible(text: str) -> str:
    """Spell out control characters, line breaks too."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def table(rows: Iterable[Iterable[str]]) -> list[str]:
    cells = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
