"""Tables whose log, and not their folder, says which rows they hold."""

from collections.abc import Iterable
from glob import glob
from pathlib import Path

LOGS = {
    "_delta_log": "a Delta table",
    "metadata/[v0-9]*.metadata.json*": "an Iceberg table",
    ".hoodie": "a Hudi table",
    "_spark_metadata": "the output of a Spark stream",
}


def refuse_managed(paths: Iterable[Path]) -> None:
    """Stop if any of the files or folders is such a table, or lies inside one."""
    places = {path if path.is_dir() else path.parent for path in map(Path.resolve, paths)}
    for folder in sorted(places.union(*(place.parents for place in places))):
        for pattern, table in LOGS.items():
            if glob(pattern, root_dir=folder):
                raise ValueError(
                    f"{folder} is {table}, whose files may hold rows that were deleted, replaced"
                    " or never committed: read it with a program that follows its log, such as"
                    " Spark, and save the rows as Parquet outside that folder"
                )
