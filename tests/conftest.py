import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    """The papers' data sets and the reference values computed with R."""
    if not os.environ.get("ORDMAP_DATA"):
        pytest.skip("ORDMAP_DATA does not name the folder of the papers' data")
    return Path(os.environ["ORDMAP_DATA"])
