"""Class names on an axis. One that has no room is cut, numbered, and spelt out in a key."""

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

MOST_TICKS = 12
MOST_TWO_LINE_TICKS = 7
TICK_WIDTH, KEY_WIDTH = 18, 56
KEY_ID = "class-key"
KEY_LINE_INCHES, CHARACTER_INCHES = 0.15, 0.075
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
KEY_STYLE: dict[str, Any] = {"fontsize": "small", "multialignment": "left", **LITERAL}
SLANTED: dict[str, Any] = {"ha": "right", "va": "center", "rotation_mode": "anchor"}


def mark_classes(axis: Axis, classes: Sequence[Any]) -> None:
    """Put the classes, or some of a long scale's, on `axis`."""
    labels = _labels(classes)
    lines = len(labels) * max(label.count("\n") + 1 for label in labels.values())
    style: dict[str, Any] = {"fontsize": "small"} if lines > 10 else {}
    if axis is axis.axes.xaxis and tick_inches(classes):
        # The steeper the labels, the more room there is between them.
        style |= {"rotation": 40 if lines <= 8 else 90, **SLANTED}
    axis.set_ticks(list(labels), list(labels.values()), **LITERAL, **style)


def short_name(classes: Sequence[Any], index: int) -> str:
    """One class's name on one line, as a legend has room for."""
    name = _names(classes).get(index, str(classes[index]))
    return _whole(name, MOST_TICKS) or _cut(index, name)


def tick_inches(classes: Sequence[Any]) -> float:
    """The height that an x axis needs to turn its labels, or 0 if they fit side by side."""
    labels = _labels(classes).values()
    widest = max(len(line) for label in labels for line in label.split("\n"))
    return CHARACTER_INCHES * widest if len(labels) * widest > 32 else 0


def key(classes: Sequence[Any], width: int = KEY_WIDTH) -> str:
    """The whole of each name that `mark_classes` cuts."""
    names = _names(classes)
    return "\n".join(
        textwrap.fill(f"[{index}] {name}", width, subsequent_indent=" " * 6)
        for index, name in names.items()
        if not _whole(name, len(names))
    )


def draw_key(ax: Axes, classes: Sequence[Any]) -> None:
    """Put the key, if one is needed, under the label of the x axis."""
    if text := key(classes):
        below: dict[str, Any] = {"xytext": (0, -6), "textcoords": "offset points", "va": "top"}
        ax.annotate(
            text, (0.5, 0), xycoords=ax.xaxis.label, ha="center", gid=KEY_ID, **below, **KEY_STYLE
        )


def key_inches(classes: Sequence[Any], width: int = KEY_WIDTH) -> float:
    """The height that the key adds to a figure."""
    return KEY_LINE_INCHES * len(key(classes, width).splitlines())


def _labels(classes: Sequence[Any]) -> dict[int, str]:
    names = _names(classes)
    return {index: _whole(name, len(names)) or _cut(index, name) for index, name in names.items()}


def _names(classes: Sequence[Any]) -> dict[int, str]:
    """The names of the classes that get a tick, by index."""
    k = len(classes)
    places = range(k) if k <= MOST_TICKS else MaxNLocator(6, integer=True).tick_values(0, k - 1)
    shown = {int(place): classes[int(place)] for place in places if 0 <= place < k}
    # 1 and "1", or "a" and "a ", would look the same.
    alike = len({" ".join(str(label).split()) for label in shown.values()}) < len(shown)
    return {index: repr(label) if alike else str(label) for index, label in shown.items()}


def _whole(name: str, ticks: int) -> str | None:
    """The name broken into lines, or None if it has no room at one of that many ticks."""
    lines = textwrap.wrap(name, TICK_WIDTH) or [" "]
    return "\n".join(lines) if len(lines) <= 1 + (ticks <= MOST_TWO_LINE_TICKS) else None


def _cut(index: int, name: str) -> str:
    return f"[{index}] {' '.join(name.split())}"[: TICK_WIDTH - 1].rstrip() + "…"
