"""Rows that name their classes, and Spark's vectors, give what the plain matrix gives."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om

L = ["low", "medium", "high"]
ROWS = [
    [("high", 0.5), ("low", 0.25), ("medium", 0.25)],
    [("medium", 0.75), ("low", 0.25)],
    [("high", 1.0)],
]
P = [[0.25, 0.25, 0.5], [0.25, 0.75, 0], [0, 0, 1]]
MAP = pa.map_(pa.string(), pa.float64())
FIELDS = [("score", pa.float64()), ("label", pa.string())]
RECORDS = pa.list_(pa.struct(FIELDS))
TWO_LISTS = pa.struct([(name, pa.list_(kind)) for name, kind in FIELDS])


def each(make, rows):
    return [None if row is None else make(row) for row in rows]


def records(rows, **others):
    return each(lambda row: [{"score": p, "label": name, **others} for name, p in row], rows)


def two_lists(rows, **others):
    return each(
        lambda row: {"score": [p for _, p in row], "label": [n for n, _ in row], **others}, rows
    )


def table(rows):
    return pa.table(pa.array(two_lists(rows), TWO_LISTS).flatten(), ["score", "label"])


def in_chunks(column):
    return pa.chunked_array([column[:1], column[1:1], column[1:]])


FORMS = {
    "pairs": list,
    "records": records,
    "records with other fields": lambda rows: records(rows, rank=1, bytes=[104]),
    "two lists": lambda rows: two_lists(rows, sequence="a review"),
    "map": lambda rows: pa.array(rows, MAP),
    "map, sliced": lambda rows: pa.array([[("other", 1.0)], *rows], MAP)[1:],
    "map, in chunks": lambda rows: in_chunks(pa.array(rows, MAP)),
    "list of structs": lambda rows: in_chunks(pa.array(records(rows), RECORDS)),
    "struct of lists": lambda rows: pa.array(two_lists(rows), TWO_LISTS),
    "table": table,
    "polars records": lambda rows: pl.Series(pa.array(records(rows), RECORDS)),
    "polars frame": lambda rows: pl.DataFrame(table(rows)),
    "polars categories": lambda rows: pl.DataFrame(table(rows)).cast(
        {"label": pl.List(pl.Categorical)}
    ),
    "pandas map": lambda rows: pa.array(rows, MAP).to_pandas(),
    "pandas records": lambda rows: pa.array(records(rows), RECORDS).to_pandas(),
    "pandas frame": lambda rows: table(rows).to_pandas(),
    "pandas Arrow map": lambda rows: pd.Series(pa.array(rows, MAP), dtype=pd.ArrowDtype(MAP)),
    "pandas Arrow frame": lambda rows: table(rows).to_pandas(types_mapper=pd.ArrowDtype),
}
DICTS = {
    "dicts": lambda rows: each(dict, rows),
    "pandas dicts": lambda rows: pd.Series(each(dict, rows)),
}
forms = pytest.mark.parametrize("form", (FORMS | DICTS).values(), ids=FORMS | DICTS)


def read(proba, classes=L, **keywords):
    return np.asarray(om.to_proba(proba, classes=classes, **keywords))


@forms
def test_a_class_that_a_row_leaves_out_has_no_mass(form, backend):
    assert_array_equal(read(form(ROWS)), P)
    logits = each(lambda row: [(name, np.log(p) + 3) for name, p in row], ROWS)
    assert_allclose(read(form(logits), kind="logits"), P)
    assert om.evaluate(L, form(ROWS), classes=L).crps == pytest.approx((0.8125 + 0.0625) / 3)


@forms
def test_a_null_row_an_empty_row_and_a_null_number_are_missing(form):
    rows = [None, [], [("low", 1.0), ("high", None)], *ROWS]
    assert_array_equal(read(form(rows), nan_policy="propagate"), [[np.nan] * 3] * 3 + P)
    with pytest.raises(om.RowError, match=r"row 0.*missing"):
        read(form(rows))


@forms
def test_rows_may_all_be_empty(form):
    assert np.isnan(read(form([[], []]), kind="logits", nan_policy="propagate")).all()


@forms
def test_no_rows_give_no_results(form):
    assert len(om.ord_map(form([]), classes=L)) == 0


@forms
def test_a_name_that_is_no_class_is_an_error_of_its_row(form):
    rows = [*ROWS, [("low", 0.5), ("very high", 0.5)]]
    with pytest.raises(om.RowError, match="row 3: the name 'very high' is not one of the classes"):
        read(form(rows))
    assert read(form(rows), [*L, "very high"])[3].tolist() == [0.5, 0, 0, 0.5]
    with pytest.raises(om.RowError, match=r"row 0.*sums to 0\.5"):
        read(form([[("low", 0.5)], *rows]))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_name_that_comes_twice_has_the_mass_of_both(form):
    rows = [*ROWS, [("low", 0.5), ("high", 0.25), ("low", 0.25)]]
    assert_array_equal(read(form(rows)), [*P, [0.75, 0, 0.25]])


@forms
@pytest.mark.parametrize(
    ("row", "classes", "expected"),
    [
        ([("1", 0.125), ("1.5", 0.25), ("2", 0.625)], [1.0, 1.5, 2.0], [0.125, 0.25, 0.625]),
        ([("5 stars", 0.875), ("1 star", 0.125)], [1, 3, 5], [0.125, 0, 0.875]),
        ([("5 stars", 1.0)], [1, 3, 5], [0, 0, 1]),
        ([("p_high", 0.75), ("p_low", 0.25)], L, [0.25, 0, 0.75]),
        ([("p-1", 0.75), ("p0", 0.25)], [-1, 0, 1], [0.75, 0.25, 0]),
    ],
)
def test_a_row_means_the_same_alone_and_among_others(form, row, classes, expected):
    other = [(str(classes[1]), 1.0)]
    assert_array_equal(read(form([row]), classes), [expected])
    assert_array_equal(read(form([other, row, other]), classes)[1], expected)


@forms
def test_other_rows_give_no_meaning_to_a_name(form):
    alone = [("p_high", 1.0)]
    for rows in ([alone], [[("p_high", 0.5), ("p_low", 0.5)], alone]):
        with pytest.raises(om.RowError, match=f"row {len(rows) - 1}: the name 'p_high'"):
            read(form(rows))
    with pytest.raises(om.RowError, match=r"row 0: the name '1\.5'"):
        read(form([[("1.5", 0.5), ("2.5", 0.5)]]), [1, 2, 3])


@pytest.mark.parametrize("container", [list, pa.array, pd.Series])
@pytest.mark.parametrize("numbers", [(0.75, 0.25), (3, 1)])
def test_the_label_of_a_record_may_be_a_float(container, numbers):
    rows = records([list(zip([2.0, 1.5], numbers, strict=True))])
    assert_array_equal(read(container(rows), [1, 1.5, 2], kind="weights"), [[0, 0.25, 0.75]])


def test_the_cure_for_two_fields_of_floats_works():
    with pytest.raises(TypeError, match="call the first 'label'"):
        read([[{"grade": 1.5, "score": 1.0}]], [1, 1.5])
    assert_array_equal(read([[{"label": 1.5, "score": 1.0}]], [1, 1.5]), [[0, 1]])


def test_tuples_that_start_with_an_integer_are_entries_and_others_rows():
    assert_array_equal(read([[(4, 3), (5, 1)]], [3, 4, 5], kind="weights"), [[0, 0.75, 0.25]])
    assert_array_equal(om.mode([[(0.25, 0.75), (0.75, 0.25)]]), [[1, 0]])


def test_a_row_may_list_its_own_classes_beside_sorted_scores():
    rows = [{"classes": [2, 1, 0], "scores": [0.625, 0.25, 0.125]}]
    for proba in (rows, pa.array(rows), pd.DataFrame(rows)):
        assert_array_equal(read(proba, None), [[0.125, 0.25, 0.625]])


@forms
def test_spellings_of_one_class_share_its_mass(form):
    row = [(" High", 0.5), ("high", 0.25), ("LOW", 0.25)]
    assert_array_equal(read(form([row])), [[0.25, 0, 0.75]])
    logits = [(name, np.log(p)) for name, p in row]
    assert_allclose(read(form([logits]), kind="logits"), [[0.25, 0, 0.75]])


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["P(high)", "P(low)"], ["low", "high"]),
        (["LABEL_1", "LABEL_0"], [0, 1]),
        (["LABEL_1", "LABEL_0"], None),
        ([1, 0], None),
        (["2 stars", "1 star"], [1, 2]),
        (["a", "A"], ["A", "a"]),
    ],
)
def test_names_are_matched_as_those_of_columns_are(names, classes):
    row = list(zip(names, [0.75, 0.25], strict=True))
    for proba in ([dict(row)], records([row]), pa.array(records([row]))):
        assert read(proba, classes).tolist() == [[0.25, 0.75]]


@pytest.mark.parametrize(
    "rows", [each(dict, ROWS), [{0: 0.5, 1: 0.5}, {2: 1.0}], [{1: 0.5, 2: 0.5}]]
)
def test_neither_order_nor_number_of_classes_is_guessed(rows):
    with pytest.raises(ValueError, match="pass classes="):
        om.ord_map(rows)


def test_ordered_labels_give_the_scale():
    labels = pd.Categorical(L, L, ordered=True)
    assert om.crps(labels, ROWS).tolist() == [0.8125, 0.0625, 0]


def test_one_dictionary_is_one_row():
    assert om.ord_map({"high": 0.75, "low": 0.25}, classes=L) == "high"
    assert om.crps("low", two_lists(ROWS)[0], classes=L) == 0.8125


def test_a_map_of_whole_numbers_needs_no_telling_apart():
    votes = pa.array([[(2, 3), (0, 1)]], pa.map_(pa.int64(), pa.int64()))
    for proba in (votes, votes.to_pandas()):
        assert read(proba, range(3), kind="weights").tolist() == [[0.25, 0, 0.75]]


@pytest.mark.parametrize(
    ("proba", "keywords", "words"),
    [
        ([[{"a": 1, "b": 2}]], {}, "do not show which names the class"),
        (pa.array([[{"a": "low", "b": 0.5, "c": 0.5}]]), {}, "do not show which names the class"),
        ([{"label": "low", "score": 0.9}], {}, "one record is not a row"),
        ([{"low": 1.0}, {"low": "1"}], {}, "real numbers, not '1'"),
        ([{"low": 1.0}, None, [1.0, 0, 0]], {}, "row 2: .* another form"),
        ([{"a": ["low"], "b": [0.5, 0.5]}], {}, "row 0: lists 1 classes, but 2 numbers"),
        (pa.array([[{"a": "low", "b": 0.5}, {"b": 0.5}]]), {}, "row 0: the name None"),
        ([{".5": 0.5, "1": 0.5}], {"classes": [1, 5]}, "the name '.5' is not one"),
        (ROWS, {"kind": "cdf"}, "not cumulative"),
        (ROWS, {"columns": sorted(L)}, "leave out columns="),
        (ROWS, {"axis": 0}, "axis cannot be 0"),
    ],
)
def test_what_is_unclear_is_refused(proba, keywords, words):
    with pytest.raises((TypeError, ValueError), match=words):
        read(proba, **keywords)


def test_long_input_is_right_across_pieces_and_threads():
    proba = pa.chunked_array([pa.array(ROWS * 1000, MAP)] * 100)
    assert_array_equal(read(proba, threads=2), P * 100_000)
    with pytest.raises(om.RowError, match="row 300000: the name 'x'"):
        read(pa.chunked_array([*proba.chunks, pa.array([[("x", 1.0)]], MAP)]), threads=2)


@pytest.mark.parametrize("name", [name for name in FORMS | DICTS if name.startswith("pandas")])
def test_partitions_may_name_different_classes(name):
    with dask.config.set({"dataframe.convert-string": False}):
        proba = dd.from_pandas((FORMS | DICTS)[name](ROWS), npartitions=3)
        assert_array_equal(om.to_proba(proba, classes=L).compute(), P)


# As Spark ML writes `probability` to Parquet.
VECTOR = pa.struct(
    {
        "type": pa.int8(),
        "size": pa.int32(),
        "indices": pa.list_(pa.int32()),
        "values": pa.list_(pa.float64()),
    }
)
DENSE = {"type": 1, "size": None, "indices": None, "values": [0.5, 0.25, 0.25]}
SPARSE = {"type": 0, "size": 3, "indices": [0, 2], "values": [0.25, 0.75]}
vectors = pytest.mark.parametrize(
    "container", [in_chunks, pa.Array.to_pylist, pa.Array.to_pandas, pl.Series]
)


def read_vectors(container, rows, **keywords):
    result = om.to_proba(container(pa.array(rows, VECTOR)), **keywords)
    return np.array(result.to_pylist() if isinstance(result, pa.Array) else result)


@vectors
def test_spark_vectors_are_dense_or_sparse(container):
    assert_array_equal(read_vectors(container, [DENSE] * 2), [DENSE["values"]] * 2)
    mixed = read_vectors(container, [None, SPARSE, DENSE], nan_policy="propagate")
    assert_array_equal(mixed, [[np.nan] * 3, [0.25, 0, 0.75], DENSE["values"]])


@vectors
def test_what_a_sparse_vector_leaves_out_is_zero_even_as_a_logit(container):
    logits = SPARSE | {"indices": [2], "values": [np.log(2)]}
    assert_allclose(read_vectors(container, [logits], kind="logits"), [[0.25, 0.25, 0.5]])


@vectors
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"size": 4}, "has length 4"),
        ({"indices": [0, 3]}, "the index 3 is outside"),
        ({"indices": [2, 2]}, "the index 2 comes twice"),
    ],
)
def test_a_broken_vector_is_an_error_of_its_row(container, change, words):
    with pytest.raises(om.RowError, match=f"row 1: {words}"):
        read_vectors(container, [DENSE, SPARSE | change])


structs = pytest.mark.parametrize(
    "struct", [pa.array, lambda rows: pl.DataFrame({"p": pa.array(rows)})]
)


@structs
def test_a_null_field_is_zero_only_where_the_total_shows_it(struct):
    unknown = [{"low": 0.5}, {"low": 1.0, "high": np.nan}, None]
    proba = struct([*each(dict, ROWS), *unknown])
    assert_array_equal(read(proba, nan_policy="propagate"), P + [[np.nan] * 3] * 3)
    with pytest.raises(om.RowError, match=r"row 3.*missing"):
        read(proba)


@structs
@pytest.mark.parametrize("kind", ["weights", "logits"])
def test_a_null_field_is_missing_in_a_kind_without_a_total(struct, kind):
    with pytest.raises(om.RowError, match=r"row 1.*missing"):
        read(struct(each(dict, ROWS)), kind=kind)


@pytest.mark.parametrize("container", [list, pd.Series, pa.array])
def test_a_dense_vector_from_json_has_no_size_and_no_indices(container):
    dense = {"type": 1, "values": P[0]}
    sparse = {"type": 0, "size": 3, "indices": [2], "values": [1.0]}
    assert_array_equal(om.mean(container([dense, dense])), [1.25, 1.25])
    assert_array_equal(om.mean(container([dense, sparse])), [1.25, 2])


def test_lists_that_dask_turned_into_text_get_the_cure():
    with pytest.raises(TypeError, match=r"dataframe\.convert-string"):
        om.mode(dd.from_pandas(pd.Series(P), 2), classes=L)
    with dask.config.set({"dataframe.convert-string": False}):
        assert_array_equal(read(dd.from_pandas(pd.Series(P), 2)), P)
