"""True labels of any type, in any container."""

import datetime
import enum
import itertools
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import ordmap_fast as om

pytestmark = pytest.mark.usefixtures("backend")

L = ["low", "medium", "high"]
Y = np.array([2, 0, 1, 1, 0, 2, 2])
WORDS = [L[index] for index in Y]
Grade = enum.Enum("Grade", L)


def indices(labels, k=3, **keywords):
    """Return the class index read from each label: the CRPS of being sure of the lowest class."""
    return om.crps(labels, np.broadcast_to(np.eye(1, k), (len(labels), k)), **keywords)


@pytest.mark.parametrize(
    "labels",
    [
        *(
            Y.astype(dtype)
            for dtype in ["i1", "u1", "i2", ">u2", "i4", "u4", "u8", "f2", "f4", "O"]
        ),
        Y.tolist(),
        tuple(Y),
        Y[:, None],
        pd.Series(Y),
        pd.Series(Y, dtype="UInt8"),
        pd.Series(Y, dtype="category"),
        pd.Series(Y, dtype="int16[pyarrow]"),
        pd.Index(Y),
        pd.DataFrame(Y),
        pl.Series(Y),
        pl.DataFrame({"y": Y}),
        pa.array([9, *Y])[1:],
        pa.chunked_array([Y[:3], Y[3:]]),
        pa.table({"y": Y}),
    ],
)
def test_indices_come_in_any_container(labels):
    assert_array_equal(indices(labels), Y)
    assert_array_equal(indices(labels, classes=[2, 1, 0]), 2 - Y)
    assert_array_equal(indices(labels, 4, classes=[-0.5, 0.0, 1.0, 2.0]), 1 + Y)


@pytest.mark.parametrize(
    ("library", "dtype"), [("torch", "int64"), ("torch", "bfloat16"), ("jax.numpy", "int32")]
)
def test_indices_come_in_tensors(library, dtype):
    xp = pytest.importorskip(library)
    test_indices_come_in_any_container(xp.asarray(Y.tolist(), dtype=getattr(xp, dtype)))


def as_text(words):
    return [
        words,
        np.array(words, object),
        np.array(words, np.dtypes.StringDType(na_object=None)),
        pd.Series(words),
        pd.Series(words, dtype=object),
        pd.Series(words, dtype="string[python]"),
        pd.Categorical(words, ["unused", *sorted(L)]),
        pl.Series(words),
        pl.Series(words, dtype=pl.Categorical),
        pa.array(words),
        pa.array(words, pa.string_view()),
        pa.chunked_array([pa.array(w).dictionary_encode() for w in (words[:3], words[3:])]),
    ]


@pytest.mark.parametrize("labels", [np.array(WORDS), np.array(WORDS, ">U9"), *as_text(WORDS)])
def test_words_come_in_any_container_and_need_an_order(labels):
    assert_array_equal(indices(labels, classes=L), Y)
    with pytest.raises(om.RowError, match="never guessed"):
        indices(labels)


@pytest.mark.parametrize("labels", as_text([*WORDS, None]))
def test_a_null_word_is_a_missing_label(labels):
    assert_array_equal(indices(labels, classes=L, nan_policy="propagate"), [*Y, np.nan])
    with pytest.raises(om.RowError, match="row 7: the label is missing"):
        indices(labels, classes=L)


def test_pandas_na_among_objects_is_a_missing_label():
    labels = [pd.NA, "high", "low"]
    assert_array_equal(indices(labels, classes=L, nan_policy="propagate"), [np.nan, 2, 0])


def test_labels_in_chunks_need_not_break_where_the_predictions_do():
    y = np.random.default_rng(0).integers(0, 3, 100_000)
    parts = [pa.array(np.array(L)[part]).dictionary_encode() for part in np.split(y, [9, 60_001])]
    rows = pa.FixedSizeListArray.from_arrays(np.tile([1.0, 0, 0], len(y)), 3)
    proba = pa.chunked_array([rows[:30_000], rows[30_000:]])
    assert_array_equal(om.crps(pa.chunked_array(parts), proba, classes=L), y)


@pytest.mark.parametrize("container", [list, pd.Series, pd.array, pl.Series, pa.array])
def test_a_null_number_is_a_missing_label(container):
    assert_array_equal(indices(container([2, None]), nan_policy="propagate"), [2, np.nan])


@pytest.mark.parametrize(
    "labels",
    [
        pd.Categorical(WORDS, L, ordered=True),
        pl.Series(WORDS, dtype=pl.Enum(L)),
        pa.DictionaryArray.from_arrays(Y, L, ordered=True),
    ],
)
def test_an_ordered_categorical_is_its_own_scale(labels):
    assert_array_equal(indices(labels, columns=L), Y)


def test_a_declared_order_that_is_the_sorted_one_needs_no_columns():
    assert_array_equal(indices(pd.cut(pd.Series(Y), [-1, 0, 1, 2])), Y)


def test_classes_overrule_the_order_of_a_categorical():
    labels = pd.Categorical(WORDS, L, ordered=True)
    assert_array_equal(indices(labels, classes=L[::-1]), 2 - Y)


@pytest.mark.parametrize(
    "classes",
    [
        [-5, 1000, 7],
        [0, 10**12, 2**62],
        [0.1, 0.2, 0.3],
        [0, 1, "2+"],
        ["", " ", "nan"],
        [b"z", b"y", b"x"],
        list(Grade),
        [(0, 1), (1, 2), (2, 3)],
        [datetime.date(2020, 1, day) for day in (3, 1, 2)],
        list(np.array(["2020-01-03", "2020-01-01", "2020-01-02"], "datetime64[ns]")),
    ],
)
@pytest.mark.parametrize("container", [list, pd.Series])
def test_labels_are_of_any_type(container, classes):
    assert_array_equal(indices(container([classes[i] for i in Y]), classes=classes), Y)


def test_booleans_are_two_classes():
    labels = np.array([True, False])
    assert_array_equal(indices(labels, 2), [1, 0])
    assert_array_equal(indices(labels, 2, classes=[True, False]), [0, 1])


def test_a_float32_label_is_the_class_that_it_was_rounded_from():
    assert_array_equal(indices(np.float32([0.3, 0.1]), classes=[0.1, 0.2, 0.3]), [2, 0])


TEXT = st.text(st.sampled_from("ab é😀"), max_size=11)


@given(
    st.sampled_from([4, 21]).flatmap(lambda n: st.lists(TEXT, min_size=n, max_size=n, unique=True)),
    st.sampled_from([9, 5000]),
)
def test_a_word_is_found_only_where_it_is_exactly_a_class(words, count):
    stray, *classes = words
    picks = np.random.default_rng(0).integers(0, len(classes), count)
    labels = [classes[pick] for pick in picks]
    for container in (list, np.array, pd.Series, pl.Series, pa.array):
        assert_array_equal(indices(container(labels), len(classes), classes=classes), picks)
        with pytest.raises(om.RowError, match=f"row {count}: "):
            indices(container([*labels, stray]), len(classes), classes=classes)


@pytest.mark.parametrize("classes", [[0.0, 1.0, 2.0], [0, 1, 10**12]])
def test_matching_labels_takes_no_memory_for_each_row(classes):
    labels = np.ones(2_000_000, np.int64)
    out = np.empty(len(labels))
    indices(labels[:9], classes=classes, out=out[:9])
    tracemalloc.start()
    indices(labels, classes=classes, out=out, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < labels.nbytes / 2
    assert (out == 1).all()


def test_a_series_pairs_by_position_unless_its_index_is_that_of_the_frame_shuffled():
    frame = pd.DataFrame(np.eye(3), [10, 20, 30])
    assert om.crps(pd.Series([0, 1, 2]), frame).tolist() == [0, 0, 0]
    with pytest.raises(ValueError, match="same index in different orders"):
        om.crps(pd.Series([2, 1, 0], [30, 20, 10]), frame)


DAYS = np.array(["2020-01-01", "2020-01-02", "2020-01-03"], "M8[D]")


def as_times(times):
    """The same times in every type that holds them."""
    coarse, fine = (times.astype(f"{times.dtype.kind}8[{unit}]") for unit in ("us", "ns"))
    return [times, fine, times.tolist(), coarse.tolist(), pd.Series(fine), pa.array(fine)]


@pytest.mark.parametrize("times", [DAYS, DAYS - DAYS[0]])
def test_a_time_is_the_same_label_in_every_type_and_unit(times):
    for labels, classes in itertools.product(as_times(times[Y]), as_times(times)):
        assert_array_equal(indices(labels, classes=classes), Y)


def test_times_a_nanosecond_apart_are_different_labels():
    times = DAYS[0] + np.arange(3).astype("m8[ns]")
    assert_array_equal(indices(pd.Series(times[Y]), classes=times), Y)
