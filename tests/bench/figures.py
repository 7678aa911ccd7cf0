"""What a benchmark reports, and how it is printed."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    ours: str
    baseline: str = ""
    target: str = ""
    met: bool | None = None  # None where there is no target


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def relative(what: str, ours: float, baseline: float, most: float, show: Callable[[float], str] = duration) -> Figure:
    """`ours` may be at most `most` times the baseline."""
    ratio = ours / baseline
    return Figure(
        what, f"{show(ours)} ({ratio:.{2 if ratio > 0.1 else 3}f}x)", show(baseline), f"{most:g}x", ratio <= most
    )


def absolute(what: str, ours: float, baseline: str, most: float, show: Callable[[float], str] = duration) -> Figure:
    return Figure(what, show(ours), baseline, show(most), ours <= most)


def growth(what: str, seconds: dict[int, float], most: float | None = None) -> Figure:
    """From the smallest size to the largest, the time may grow by `most`: by default, as much as the size does."""
    small, large = min(seconds), max(seconds)
    return absolute(what, seconds[large] / seconds[small], "", most or large / small, lambda times: f"{times:.3g}x")


def timed(work: Callable[..., object], *arguments: object, **options: object) -> float:
    began = time.monotonic()
    work(*arguments, **options)
    return time.monotonic() - began


def table(figures: Iterable[Figure]) -> str:
    """Markdown that also reads well in a terminal."""
    verdicts = {True: "met", False: "MISSED", None: ""}
    rows = [("What", "hostgrace", "Baseline", "At most", "Target")]
    rows += [(each.what, each.ours, each.baseline, each.target, verdicts[each.met]) for each in figures]
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
