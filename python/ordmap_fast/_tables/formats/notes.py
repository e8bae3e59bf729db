"""Files in a folder of data that hold none of its rows."""

import json
import re
from pathlib import Path

SUFFIXES = {".crc", ".ini", ".json", ".log", ".md", ".txt", ".yaml", ".yml"}
NAMES = {"thumbs.db"}
LONGEST_RECORD = 16 << 20


def is_named_as_a_note(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES or file.name.lower() in NAMES


def holds_rows(file: Path, columns: set[str]) -> bool:
    """Whether a file that is named as a note is more of the data, which has these `columns`.

    It is if its header or its first JSON object has at least half of them. Where more objects
    follow the first, one column is enough.
    """
    if not file.is_file():
        return False
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        start = text.read(LONGEST_RECORD).lstrip("[ \t\n")
    try:
        record, end = json.JSONDecoder().raw_decode(start)
    except (ValueError, RecursionError):
        record, end = None, 0

    if isinstance(record, dict):
        shared = columns & record.keys()
        if shared and start[end:].lstrip(", \t\n").startswith("{"):
            return True
    else:
        header = re.split(r"[,;|\t]", start.partition("\n")[0])
        shared = columns & {name.strip('" ') for name in header}
    return bool(shared) and 2 * len(shared) >= len(columns)
