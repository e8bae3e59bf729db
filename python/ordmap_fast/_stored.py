"""The names under which pickles of release 0.2.0 look for their classes."""

import sys

from ._reports import comparison, confusion, report

for module in (comparison, confusion, report):
    sys.modules[f"ordmap_fast._{module.__name__.rpartition('.')[2]}"] = module
