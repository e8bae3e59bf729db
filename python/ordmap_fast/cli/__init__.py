"""The `ordmap` command."""

import gc
import sys

from ordmap_fast.cli import process
from ordmap_fast.extras import needs_extra


def main() -> None:
    """Run the command on `sys.argv`, and exit."""
    process.tune()
    try:
        with needs_extra("cli"):
            from ordmap_fast.cli.commands import ordmap

        ordmap(prog_name="ordmap")
    except (ImportError, OSError) as error:
        sys.exit(f"Error: {error}")
    finally:
        process.drop_unwritable_output()
        gc.freeze()  # Spares the exit a search of every imported module for garbage.
