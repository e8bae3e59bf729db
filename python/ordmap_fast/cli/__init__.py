"""The `ordmap` command."""

import gc
import sys

from ordmap_fast._extras import needs_extra


class _WithoutPandas:
    """PyArrow imports pandas if it can, which takes as long as scoring millions of rows."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command runs without pandas", name=name)


def main() -> None:
    """Run the command on `sys.argv`, and exit."""
    sys.meta_path.insert(0, _WithoutPandas())
    try:
        with needs_extra("cli"):
            from ordmap_fast.cli.commands import ordmap

        ordmap(prog_name="ordmap")
    except (ImportError, MemoryError, OSError, ValueError) as error:
        sys.exit(f"Error: {str(error) or type(error).__name__}")
    finally:
        gc.freeze()  # Spares the exit a search of every imported module for garbage.
