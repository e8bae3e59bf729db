"""`declared_classes`: the scale that the keyword or the type of the labels states."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ordmap_fast as om

L = ["low", "medium", "high"]
ORDERED = pd.Series(pd.Categorical(["high", "low"], L, ordered=True))
ENUM = pl.Series(["high", "low"], dtype=pl.Enum(L))


@pytest.mark.parametrize(
    "labels",
    [
        ORDERED,
        ORDERED.to_frame(),
        dd.from_pandas(ORDERED, 2),
        pa.array(ORDERED),
        ENUM,
        ENUM.to_frame(),
    ],
)
def test_ordered_labels_declare_their_categories_unless_classes_are_given(labels):
    assert om.declared_classes(labels) == L
    assert om.declared_classes(labels, np.array(["high", "low"])) == ["high", "low"]


@pytest.mark.parametrize(
    "labels",
    [None, L, np.arange(3), da.arange(3), ORDERED.cat.as_unordered(), ENUM.cast(pl.Categorical)],
)
def test_other_labels_declare_nothing(labels):
    assert om.declared_classes(labels) is None


def test_classes_are_checked():
    with pytest.raises(ValueError, match="duplicate 'low'"):
        om.declared_classes(None, [*L, "low"])
