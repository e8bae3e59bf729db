"""Putting measured tables into the docs."""

from pathlib import Path

ROOT = Path(__file__).parents[1]


def write(page, name, text):
    """Replace what stands between a part's two markers, and leave the prose around them."""
    before, _, rest = (ROOT / page).read_text().partition(f"<!-- {name} -->\n")
    after = rest[rest.index("<!-- end -->") :]
    (ROOT / page).write_text(f"{before}<!-- {name} -->\n{text}\n{after}")
