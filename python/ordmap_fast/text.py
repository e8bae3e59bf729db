"""Users' text, shown safely, and tables of it. The summaries and the command print with these."""

from collections.abc import Sequence

Line = Sequence[str]


def visible(text: str) -> str:
    """Return text with its line breaks and terminal codes spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def listing(names: Sequence[object], most: int = 20, between: str = ",") -> str:
    """Return names in one line, with the middle of a long list left out."""
    shown = names if len(names) <= most else [*names[: most - 2], "...", names[-1]]
    return visible(between.join(map(str, shown)))


def table(lines: Sequence[Line], gap: int = 3, left: int = 1) -> str:
    """Align the first `left` columns to the left and the others to the right.

    A line may have fewer cells than the others.
    """
    count = max(map(len, lines))
    widths = [max(len(line[i]) for line in lines if i < len(line)) for i in range(count)]
    rows = (
        (c.ljust(widths[i]) if i < left else c.rjust(widths[i]) for i, c in enumerate(line))
        for line in lines
    )
    return "\n".join((" " * gap).join(row).rstrip() for row in rows)
