"""The stored form: JSON with the name of the format, its version and a checksum.

Version 2 adds `names`, `fitted_on`, `spare_mass`, and classes that are intervals. A calibration
without any of them is written as version 1, which every release reads.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from ..files import File, whole_file

FORMAT = "ordmap_fast calibration"
VERSION = 2
KEYS_OF_VERSION_2 = ("names", "fitted_on", "spare_mass")


def write(file: File, content: dict[str, Any]) -> None:
    """Write a file, whole or not at all."""
    document = {"format": FORMAT, "version": VERSION, **content}
    has_intervals = dict in map(type, content["classes"] or ())
    if not has_intervals and all(content[key] is None for key in KEYS_OF_VERSION_2):
        document["version"] = 1
        for key in KEYS_OF_VERSION_2:
            del document[key]
    text = json.dumps(document | {"sha256": _checksum(document)}, indent=1, allow_nan=False)
    with whole_file(file) as stream:
        stream.write(f"{text}\n".encode("ascii"))


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the content that `write` was given."""
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError):
        raise damaged(path, "it is not complete JSON") from None
    if type(document) is not dict or document.get("format") != FORMAT:
        raise damaged(path, f"its format is not {FORMAT!r}")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{path} is a calibration of version {version}, and this ordmap_fast reads up to"
            f" version {VERSION}: upgrade ordmap_fast"
        )
    if document.pop("sha256", None) != _checksum(document) or version not in (1, VERSION):
        raise damaged(path, "it has changed since it was saved")
    del document["format"], document["version"]
    return {key: tuple(value) if type(value) is list else value for key, value in document.items()}


def damaged(path: str | os.PathLike[str], cause: str) -> ValueError:
    """Return the error for a file that cannot be trusted."""
    return ValueError(
        f"{path} is damaged or is no calibration ({cause}): restore it, or calibrate again"
    )


def _checksum(document: dict[str, Any]) -> str:
    """Hash the values, not the file's bytes, so that other line ends or indents do no harm."""
    text = json.dumps(document, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()
