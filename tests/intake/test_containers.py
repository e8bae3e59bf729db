"""Every container of predictions gives what the plain matrix gives, read in place if it can be."""

import array
import decimal
import fractions

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om
from ordmap_fast._intake import open_matrix

pytestmark = pytest.mark.usefixtures("backend")

NAMES = ["a", "b", "c", "d"]
rng = np.random.default_rng(0)
COUNTS = rng.multinomial(16, [0.25] * 4, 50)
P = COUNTS / 16  # Exact in every float type.
Y = rng.integers(0, 4, 50)
MEDIAN = (COUNTS.cumsum(axis=1) >= 8).argmax(axis=1)
CRPS = ((P.cumsum(axis=1) - (Y[:, None] <= np.arange(4))) ** 2).sum(axis=1)


def columns(p):
    return {name: np.ascontiguousarray(column) for name, column in zip(NAMES, p.T, strict=True)}


def fixed_lists(p):
    return pa.FixedSizeListArray.from_arrays(p.reshape(-1), 4)


def lists(p):
    return fixed_lists(p).cast(pa.list_(pa.from_numpy_dtype(p.dtype)))


def padded(p):
    return np.concatenate([np.zeros_like(p[:3]), p, np.zeros_like(p[:2])])


def chunks(column, *cuts):
    ends = zip([0, *cuts], [*cuts, len(column)], strict=True)
    return pa.chunked_array([column[start:stop] for start, stop in ends])


def tensor(values, dtype=None, library="torch", **options):
    xp = pytest.importorskip(library)
    return xp.asarray(np.array(values, order="C"), dtype=dtype and getattr(xp, dtype), **options)


class ArrowStream:
    """A container of some other library, such as DuckDB."""

    def __init__(self, p):
        self.table = pa.table(columns(p))

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__(requested_schema)


class DLPackTensor:
    def __init__(self, p):
        self.p, self.__dlpack_device__ = p, p.__dlpack_device__

    def __dlpack__(self, **options):
        return self.p.__dlpack__(**options)


IN_PLACE = {
    "C order": np.ascontiguousarray,
    "Fortran order": np.asfortranarray,
    "memoryview": memoryview,
    "pandas, one block": lambda p: pd.DataFrame(p, columns=NAMES),
    "pandas, a block a column": lambda p: pd.DataFrame(columns(p), copy=False),
    "pandas, nullable": lambda p: pd.DataFrame({n: pd.array(c) for n, c in columns(p).items()}),
    "pandas on Arrow": lambda p: pa.table(columns(p)).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas, Arrow lists": lambda p: pd.Series(pd.arrays.ArrowExtensionArray(fixed_lists(p))),
    "polars": lambda p: pl.DataFrame(columns(p)),
    "polars, sliced": lambda p: pl.DataFrame(columns(padded(p)))[3:-2],
    "polars, arrays": pl.Series,
    "polars, lists": lambda p: pl.Series(lists(p)),
    "polars, structs": lambda p: pl.DataFrame(columns(p)).to_struct(),
    "polars, one column of arrays": lambda p: pl.DataFrame({"p": p}),
    "table": lambda p: pa.table(columns(p)),
    "table, sliced": lambda p: pa.table(columns(padded(p)))[3 : 3 + len(p)],
    "record batch": lambda p: pa.record_batch(columns(p)),
    "structs": lambda p: pa.record_batch(columns(p)).to_struct_array(),
    "fixed lists, sliced": lambda p: fixed_lists(padded(p))[3:-2],
    "lists, sliced": lambda p: lists(padded(p))[3:-2],
    "large lists": lambda p: lists(p).cast(pa.large_list(pa.from_numpy_dtype(p.dtype))),
    "tensor column": lambda p: pa.FixedShapeTensorArray.from_numpy_ndarray(p),
    "Arrow stream": ArrowStream,
    "torch": tensor,
    "torch, with a gradient": lambda p: tensor(p, requires_grad=True),
    "torch, transposed": lambda p: tensor(p.T).T,
    "DLPack": DLPackTensor,
    "xarray": xr.DataArray,
}
CONVERTED = {
    "list of arrays": list,
    "pandas, series of arrays": lambda p: pd.Series(list(p)),
    "pandas, sparse": lambda p: pd.DataFrame(p).astype(pd.SparseDtype(p.dtype, 0)),
    "polars, short chunks": lambda p: pl.concat(
        [pl.DataFrame(columns(p[:7])), pl.DataFrame(columns(p[7:]))], rechunk=False
    ),
    "table, short chunks": lambda p: pa.table(
        {n: chunks(pa.array(c), i, i, 20 + i) for i, (n, c) in enumerate(columns(p).items())}
    ),
    "lists, short chunks": lambda p: chunks(lists(p), 1, 1, 30),
    "list views": lambda p: pa.ListViewArray.from_arrays(
        np.arange(len(p))[::-1] * 4, [4] * len(p), p[::-1].reshape(-1)
    ),
    "batch reader": lambda p: pa.table(columns(p)).to_reader(9),
}
CONTAINERS = IN_PLACE | CONVERTED


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", CONTAINERS)
def test_a_container_acts_as_the_matrix(name, dtype):
    def make():
        return CONTAINERS[name](P.astype(dtype))

    assert_array_equal(np.asarray(om.ord_map(make())), MEDIAN, strict=True)
    assert_array_equal(np.asarray(om.crps(Y, make())), CRPS.astype(dtype), strict=True)
    assert om.evaluate(Y, make()).crps == pytest.approx(CRPS.mean())


@pytest.mark.parametrize("name", IN_PLACE)
def test_a_container_is_read_in_place(name):
    container = IN_PLACE[name](P)
    first, second = (open_matrix(container, -1).read(5, 45) for _ in range(2))
    pairs = zip(first, second, strict=True) if isinstance(first, list) else [(first, second)]
    assert all(np.shares_memory(a, b) for a, b in pairs)


@pytest.mark.parametrize("name", sorted(CONTAINERS.keys() - {"tensor column"}))
def test_a_container_of_no_rows_gives_no_results(name):
    assert len(om.ord_map(CONTAINERS[name](P[:0]), classes=NAMES)) == 0


@pytest.mark.parametrize(
    "make",
    [
        lambda p: pa.table(
            {n: chunks(pa.array(c), 20_000 + i) for i, (n, c) in enumerate(columns(p).items())}
        ),
        lambda p: chunks(lists(p), 0, 20_000, 90_001),
        lambda p: pl.concat([pl.Series(p[:70_000]), pl.Series(p[70_000:])], rechunk=False),
        lambda p: p.astype(np.float16),
    ],
)
def test_long_input_is_right_across_chunks_and_threads(make):
    rows, labels = np.tile(P, (3000, 1)), np.tile(Y, 3000)
    assert_array_equal(om.crps(labels, make(rows), threads=3), np.tile(CRPS, 3000))
    rows[100_003, 2] = np.nan
    with pytest.raises(om.RowError, match="row 100003, column 2"):
        om.crps(labels, make(rows), threads=3)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (P.tolist(), "f8"),
        (tuple(map(tuple, P)), "f8"),
        ([array.array("f", row) for row in P], "f4"),
        (P.astype(object), "f8"),
        (P.astype(np.longdouble), "f8"),
        (P.astype(np.float16), "f4"),
        ([[fractions.Fraction(value) for value in row] for row in P], "f8"),
        (pa.array([[decimal.Decimal(value) for value in row] for row in P]), "f8"),
        (pa.table(columns(P.astype(np.float16))), "f4"),
        (pd.DataFrame(P).astype(dict(enumerate(["f4", "Float64", object, "f2"]))), "f8"),
    ],
)
def test_scores_are_float32_for_narrow_floats_and_else_float64(values, dtype):
    assert_array_equal(np.asarray(om.crps(Y, values)), CRPS.astype(dtype), strict=True)


@pytest.mark.parametrize(
    ("make", "dtype"),
    [
        (lambda: tensor(P, "bfloat16"), "f4"),
        (lambda: tensor(P.T, "bfloat16").T, "f4"),
        (lambda: list(tensor(P)), "f8"),
        (lambda: tensor(P, library="jax.numpy"), "f4"),
        (lambda: tensor(P, "bfloat16", "jax.numpy"), "f4"),
    ],
)
def test_the_scores_of_tensors_have_those_types_too(make, dtype):
    assert_array_equal(om.crps(Y, make()), CRPS.astype(dtype), strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "u8"])
@pytest.mark.parametrize("name", ["C order", "pandas, nullable", "polars", "lists, sliced"])
def test_integer_counts_give_float64(name, dtype):
    scores = om.crps(Y, CONTAINERS[name](COUNTS.astype(dtype)), kind="weights")
    assert_array_equal(np.asarray(scores), CRPS, strict=True)


def test_booleans_are_one_hot_rows():
    assert om.ord_map(pd.get_dummies([2, 0, 1])).tolist() == [2, 0, 1]


HOLES = [[0.5, 0.5], [None, 1.0], [0.0, 1.0]]
GAPS = [[0.5, 0.5], None, [0.0, 1.0]]


@pytest.mark.parametrize(
    "proba",
    [
        HOLES,
        GAPS,
        [np.ma.array([0.5, 0.5]), np.ma.array([0, 1], mask=[1, 0]), np.ma.array([0, 1])],
        pd.DataFrame(HOLES, dtype="Float64"),
        pd.DataFrame(HOLES, dtype="float64[pyarrow]"),
        pd.DataFrame([[0.5, 0.5], [pd.NA, 1], [0, 1]]),
        pd.Series(GAPS),
        pl.DataFrame(HOLES, orient="row"),
        pl.Series(HOLES),
        pl.Series(GAPS, dtype=pl.Array(pl.Float64, 2)),
        pa.array(HOLES),
        pa.array([None, *GAPS])[1:],
        pa.array(GAPS, pa.list_(pa.float32(), 2)),
        pa.array([{"a": 0.5, "b": 0.5}, None, {"a": 0.0, "b": 1.0}]),
    ],
)
def test_a_null_is_a_missing_value(proba):
    with pytest.raises(om.RowError, match=r"row 1, column 0: .* missing"):
        om.ord_map(proba)
    assert_array_equal(om.ord_map(proba, nan_policy="propagate"), [0, -1, 1])
    assert_array_equal(om.crps([0, 0, 0], proba, nan_policy="propagate"), [0.25, np.nan, 1])


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series, pa.array])
def test_a_list_of_another_length_is_an_error_that_names_the_row(container):
    rows = [[0.5, 0.5], [1.0, 0.0], [1.0], [0.0, 0.0, 1.0]]
    with pytest.raises(om.RowError, match="row 2: has length 1, but the first row has length 2"):
        om.ord_map(container(rows))


@pytest.mark.parametrize("axis", [0, 1, 2, 3, -2])
@pytest.mark.parametrize("shape", [(5, 2, 5), (2, 3, 9000), (40, 50, 35), (0, 2, 3), (1, 1, 1)])
def test_the_classes_may_lie_along_any_axis_and_come_last_in_results(shape, axis):
    picks = rng.integers(0, len(P), shape)
    proba = np.moveaxis(P[picks], -1, axis).copy()
    assert_array_equal(om.crps(np.asfortranarray(Y[picks]), proba, axis=axis), CRPS[picks])
    assert_array_equal(om.to_proba(proba, axis=axis), P[picks])
    out = np.empty(shape, np.int8, order="F")
    assert_array_equal(om.ord_map(proba, axis=axis, out=out), MEDIAN[picks])


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pa.array, tensor])
def test_one_row_gives_one_value(container):
    assert om.ord_map(container([0.25, 0.5, 0.25]), classes=NAMES[:3]) == "b"
    assert_allclose(om.crps(0, container([0.25, 0.5, 0.25])), 0.625, rtol=1e-6)


class OnAGpu:
    def __dlpack_device__(self):
        return 2, 0


@pytest.mark.parametrize(
    ("proba", "words"),
    [
        (OnAGpu(), "move it to the CPU"),
        (scipy.sparse.csr_array(P), "toarray"),
        (pl.LazyFrame(columns(P)), "lazy query: name its columns to scan"),
        (pd.DataFrame({"id": ["x"], "a": [1.0]}), "column 'id' of proba must hold real numbers"),
        (pl.DataFrame({"id": ["x"], "a": [1.0]}), "column 'id' of proba must hold real numbers"),
        (pa.array([["x", "y"]]), "a list of real numbers"),
    ],
)
def test_what_cannot_be_read_says_what_to_do(proba, words):
    with pytest.raises(TypeError, match=words):
        om.ord_map(proba)


def test_a_torch_tensor_on_another_device_must_be_moved():
    with pytest.raises(TypeError, match="move it to the CPU"):
        om.ord_map(tensor(P, device="meta"))


def test_the_classes_of_a_frame_are_its_columns():
    assert_array_equal(om.ord_map(pd.DataFrame(P), axis=1), MEDIAN)
    with pytest.raises(ValueError, match="axis cannot be 0"):
        om.ord_map(pd.DataFrame(P), axis=0)


@pytest.mark.parametrize("wrap", [lambda c: pd.DataFrame(c, copy=False), pl.DataFrame, pa.table])
def test_out_may_not_be_a_column_of_the_frame(wrap):
    data = columns(P)
    with pytest.raises(ValueError, match="overlaps the input"):
        om.crps(Y, wrap(data), out=data["c"])


@pytest.mark.parametrize("shared", ["c", "y"])
def test_out_may_not_be_the_numbers_behind_a_column_with_nulls(shared):
    data = columns(P) | {"y": Y.astype(float)}
    nullable = {name: pd.arrays.FloatingArray(own, Y == 0) for name, own in data.items()}
    labels, frame = nullable.pop("y"), pd.DataFrame(nullable, copy=False)
    with pytest.raises(ValueError, match="overlaps the input"):
        om.crps(labels, frame, out=data[shared], nan_policy="propagate")
    out = om.crps(labels, frame, out=np.empty(len(P)), nan_policy="propagate")
    assert_array_equal(out, np.where(Y == 0, np.nan, CRPS))


def test_a_stream_may_have_empty_batches():
    batch = pa.record_batch({"a": [0.75, 0.25, 0.75], "b": [0.25, 0.75, 0.25]})
    batches = [batch[2:2], batch[:1], batch[1:1], batch[1:]]
    stream = pa.RecordBatchReader.from_batches(batch.schema, batches)
    assert om.ord_map(stream).to_pylist() == [0, 1, 0]


@pytest.mark.parametrize("name", ["float8_e5m2", "float8_e4m3fn"])
def test_floats_of_8_bits_are_refused_and_not_misread(name):
    logits = np.tile([0, 1, 4], (5, 1)).astype(getattr(ml_dtypes, name))
    with pytest.raises(TypeError, match=f"not {name}"):
        om.ord_map(logits, kind="logits")
    assert om.ord_map(logits.astype("float32"), kind="logits").tolist() == [2] * 5
