import pickle
import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ordmap_fast as om
from ordmap_fast.extras import needs_extra

NAN, INF = np.nan, np.inf
L = ["low", "medium", "high"]
P = np.array([[0.5, 0.25, 0.25], [0.125, 0.25, 0.625], [0.375, 0.25, 0.375]])
Y = np.array([0, 2, 1])
FUNCTIONS = {
    "ord_map": lambda y, p, **k: om.ord_map(p, **k),
    "mode": lambda y, p, **k: om.mode(p, **k),
    "quantile": lambda y, p, **k: om.quantile(p, [0.2, 0.8], **k),
    "bayes_decision": lambda y, p, **k: om.bayes_decision(p, 1 - np.eye(3), **k),
    "expected_loss": lambda y, p, **k: om.expected_loss(p, "absolute", **k),
    "crps": om.crps,
    "brier": om.brier,
    "log_loss": om.log_loss,
    "entropy": lambda y, p, **k: om.entropy(p, **k),
    "unimodality_deviation": lambda y, p, **k: om.unimodality_deviation(p, **k),
    "project_unimodal": lambda y, p, **k: om.project_unimodal(p, **k),
    "is_unimodal": lambda y, p, **k: om.is_unimodal(p, **k),
    "to_proba": lambda y, p, **k: om.to_proba(p, **k),
    "evaluate": om.evaluate,
}
GOOD_ROWS = {"cdf": [0.25, 0.5], "survival": [0.5, 0.25], "coral": [1, -1], "corn": [1, 1]}
BAD_ROWS = [
    (
        "proba",
        [0.5, NAN, 0.5],
        1,
        'missing value (NaN, null or masked); pass nan_policy="propagate"',
    ),
    ("proba", [0, 0, INF], 2, "infinite"),
    ("proba", [-INF, 0, 1], 0, "negative infinite"),
    ("proba", [0.75, -0.25, 0.5], 1, "negative value; if they are differences"),
    ("proba", [0.5, -2e-6, 0.5], 1, "negative"),
    ("proba", [2, -1, 0.5], 1, 'these look like logits: pass kind="logits"'),
    ("proba", [-1, -1, -1.375], 0, "these look like log-probabilities"),
    ("proba", [0.25, 0.5, 0.125], None, "sums to 0.875, not to 1 within 0.015"),
    ("proba", [0.25, 0.5, 1], None, 'for cumulative values pass kind="cdf"'),
    ("proba", [20, 30, 50], None, 'percentages: pass kind="weights"'),
    ("proba", [2, 3, 5], None, 'counts: pass kind="weights"'),
    ("proba", [0, 0, 0], None, "sums to 0"),
    ("weights", [3, -1, 2], 1, "negative"),
    ("weights", [3, INF, 2], 1, "infinite"),
    ("weights", [0, 0, 0], None, "sums to 0"),
    ("logits", [0, INF, 0], 1, "only -inf is allowed"),
    ("logits", [-INF] * 3, None, "every logit is -inf"),
    ("logits", [0, 0, NAN], 2, "missing"),
    (
        "cdf",
        [0.75, 0.25],
        1,
        'never fall; pass repair=True to use their isotonic fit, or kind="surv',
    ),
    ("cdf", [0.5, 1.5], 1, "outside [0, 1]"),
    ("survival", [0.25, 0.75], 1, "never rise"),
    ("survival", [0.5, -0.5], 1, 'for logits of P(Y > j) pass kind="coral"'),
    ("coral", [-1, 1], 1, 'kind="corn" if the logits are conditional'),
    ("corn", [NAN, 1], 0, "missing"),
]


def error_of(call, *arguments, **keywords):
    with pytest.raises(om.RowError) as caught:
        call(*arguments, **keywords)
    return caught.value


@pytest.mark.parametrize(("kind", "row", "column", "words"), BAD_ROWS)
def test_a_bad_row_gets_its_place_values_and_cure(backend, kind, row, column, words):
    rows = np.tile(np.array(GOOD_ROWS.get(kind, P[0]), float), (70, 1))
    rows[[37, 38, 69]] = row
    error = error_of(om.crps, np.zeros(70, int), rows, kind=kind)
    assert (error.argument, error.row, error.column) == ("proba", 37, column)
    assert str(error).startswith("proba, row 37")
    assert str([float(value) for value in row]) in str(error)
    assert words in str(error)
    for layout in (np.asfortranarray(rows), rows.astype(np.float32)):
        assert str(error_of(om.crps, np.zeros(70, int), layout, kind=kind)) == str(error)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_checks_its_rows(backend, name):
    rows = P.copy()
    rows[1] *= 2
    assert str(error_of(FUNCTIONS[name], Y, rows)) == str(
        error_of(om.ord_map, rows, backend="numpy")
    )


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("call", [om.crps, om.evaluate])
def test_the_first_bad_row_is_reported_whatever_the_threads(backend, threads, call):
    rows, labels = np.tile(P, (150_000, 1)), np.tile(Y, 150_000)
    rows[224_999:] = NAN
    assert error_of(call, labels, rows, threads=threads).row == 224_999
    labels[200_001] = 3
    assert str(error_of(call, labels, rows, threads=threads)) == (
        "y_true, row 200001: the label 3 is not a class index from 0 to 2;"
        " for other labels pass classes= with the scale, lowest first"
    )


@pytest.mark.parametrize(
    ("labels", "classes", "row", "words"),
    [
        ([1, 3, 2], None, 1, "labels run 1..3: pass classes=[1, 2, 3]"),
        ([0, 1, -1], None, 2, "the label -1 is not a class index"),
        ([0, 2**40, 1], None, 1, "is not a class index"),
        ([0, 2**70, 1], None, 1, "is not a class index"),
        (np.uint64([0, 2**64 - 1, 1]), None, 1, f"the label {2**64 - 1} is not"),
        (np.uint8([0, 255, 1]), None, 1, "the label 255 is not"),
        ([0, 0.5, 1], None, 1, "the label 0.5 is not"),
        ([0, INF, 1], None, 1, "the label inf is not"),
        ([0, None, 1], None, 1, "the label is missing"),
        (np.ma.array(Y, mask=[0, 0, 1]), None, 2, "the label is missing"),
        (["0", "1", "2"], None, 0, "the label '0' is not a class index"),
        (
            ["low", "High", "low"],
            L,
            1,
            "'High' is not one of the classes ['low', 'medium', 'high']",
        ),
        (np.array(["low", "lo", "lower"]), L, 1, "'lo' is not one of"),
        (["low", NAN, "low"], L, 1, "the label is missing"),
        (Y, L, 0, "the label 0 is not one of the classes"),
        ([10, 15, 30], [10, 20, 30], 1, "the label 15 is not one of"),
        ([10, -(2**63), 30], [10, 20, 30], 1, "is not one of"),
    ],
)
def test_a_bad_label_gets_its_row_and_cure(backend, labels, classes, row, words):
    error = error_of(om.crps, labels, P, classes=classes)
    assert (error.argument, error.row) == ("y_true", row)
    assert words in str(error)


def test_propagating_excuses_missing_values_and_nothing_else(backend):
    rows = np.array([P[0], [NAN, -5, 0], P[2]])
    propagate = {"nan_policy": "propagate"}
    assert_array_equal(om.crps([0, 1, None], rows, **propagate), [0.3125, NAN, NAN])
    assert om.ord_map(rows, **propagate).tolist() == [0, -1, 1]
    assert om.ord_map(rows, classes=L, **propagate).tolist() == ["low", None, "medium"]
    assert om.is_unimodal(rows, **propagate).tolist() == [True, False, False]
    assert np.isnan(om.project_unimodal(rows, **propagate)[1]).all()
    assert error_of(om.crps, [0, 1, 7], rows, **propagate).row == 2
    assert error_of(om.ord_map, [[NAN, 0], [INF, 0]], **propagate).row == 1


def test_the_tolerance_is_what_two_decimals_can_cause(backend):
    assert om.mode([0.33, 0.33, 0.33]) == om.mode([0.51, 0.5]) == 0
    assert "within 0.01;" in str(error_of(om.mode, [0.51, 0.501]))
    assert "within 0.05;" in str(error_of(om.mode, np.full(100, 0.0106)))
    assert "within 0;" in str(error_of(om.mode, [0.33, 0.33, 0.33], sum_tolerance=0))
    assert om.to_proba([0.6, 0.2], sum_tolerance=0.25) == pytest.approx([0.75, 0.25])
    assert om.to_proba([-1e-7, 1]).tolist() == [0, 1]


def test_a_cdf_may_end_in_a_column_of_ones_where_classes_shows_it(backend):
    assert om.ord_map(P.cumsum(axis=1), kind="cdf", classes=L).tolist() == ["low", "high", "medium"]
    assert "must end in 1" in str(error_of(om.ord_map, [0.1, 0.2, 0.7], kind="cdf", classes=L))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (partial(om.ord_map, 0.5), ValueError, "with a class axis"),
        (partial(om.ord_map, None), ValueError, "with a class axis"),
        (partial(om.ord_map, "p.csv"), ValueError, "with a class axis"),
        (partial(om.ord_map, np.ones((3, 1))), ValueError, "2 to 65,536 classes, not 1"),
        (partial(om.ord_map, np.ones((3, 0))), ValueError, "2 to 65,536 classes, not 0"),
        (partial(om.ord_map, np.ones((1, 65_537))), ValueError, "2 to 65,536 classes, not 65,537"),
        (partial(om.ord_map, [[0.5, 0.5], [1]]), ValueError, "row 1: has length 1"),
        (partial(om.ord_map, P.astype(complex)), TypeError, "real numbers, not complex128"),
        (partial(om.ord_map, P.astype(str)), TypeError, "real numbers"),
        (partial(om.ord_map, [[0.5, "0.5", None]]), TypeError, "real numbers, not '0.5'"),
        (partial(om.ord_map, []), ValueError, "pass classes="),
        (partial(om.ord_map, P, axis=2), ValueError, "axis 2 is out of bounds"),
        (partial(om.ord_map, P, axis=None), TypeError, "axis must be an integer"),
        (partial(om.ord_map, P, kind="logit"), ValueError, "kind must be one of"),
        (partial(om.ord_map, P, nan_policy="omit"), ValueError, "'raise' or 'propagate'"),
        (partial(om.ord_map, P, repair="no"), TypeError, "repair must be True or False"),
        (partial(om.ord_map, P, sum_tolerance=NAN), ValueError, "sum_tolerance must be"),
        (partial(om.ord_map, P, threads=0), ValueError, "threads must be a positive integer"),
        (partial(om.ord_map, P, backend="cuda"), ValueError, "backend must be one of"),
        (partial(om.ord_map, P, labels=L), TypeError, "unexpected keyword argument 'labels'"),
        (partial(om.crps, None, P), TypeError, "crps needs labels"),
        (partial(om.crps, P, Y), ValueError, "the labels come first"),
        (partial(om.crps, np.eye(3), P), ValueError, "for one-hot labels"),
        (partial(om.crps, [0, 1, 1], P[:, 0]), ValueError, 'one column with kind="survival"'),
        (partial(om.crps, [0, 1, 1], P[:, :1]), ValueError, 'one column with kind="survival"'),
        (partial(om.crps, 1, P), ValueError, "one value for each row"),
        (partial(om.crps, [{}, {}, {}], P), TypeError, "labels must be single"),
        (partial(om.crps, Y, P, L), TypeError, "normalize must be True or False"),
        (partial(om.crps, Y, P, threshold_weights=[1, 1, 1]), ValueError, "2 non-negative"),
        (partial(om.crps, Y, P, threshold_weights=[1, -1]), ValueError, "2 non-negative"),
        (partial(om.log_loss, Y, P, eps=1), ValueError, "eps must be"),
        (partial(om.entropy, P, base=1), ValueError, "base must be"),
        (partial(om.quantile, P, 1.0), ValueError, "0 < q < 1"),
        (partial(om.quantile, P, [0.5, 0]), ValueError, "0 < q < 1"),
        (partial(om.quantile, P, NAN), ValueError, "q must be finite"),
        (partial(om.bayes_decision, P, "l1"), ValueError, "loss must be one of"),
        (partial(om.bayes_decision, P, np.eye(2)), ValueError, "3 x 3 matrix"),
        (partial(om.expected_loss, P, np.full((3, 3), INF)), ValueError, "loss must be finite"),
        (partial(om.evaluate, [0], np.eye(1, 4097)), ValueError, "at most 4,096 classes"),
        (partial(om.evaluate, Y, P, out=Y), TypeError, "out is for results"),
    ],
)
def test_a_bad_argument_is_named(backend, call, error, words):
    with pytest.raises(error, match=re.escape(words)):
        call()


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    shifted = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    shifted[...] = array
    return shifted


def byte_swapped(array):
    return array.astype(array.dtype.newbyteorder())


def reversed_in_memory(array):
    return np.flip(np.flip(array).copy())


def strided(array):
    return array.repeat(3, axis=-1)[..., ::3]


ODD = [read_only, unaligned, byte_swapped, reversed_in_memory, strided, np.asfortranarray]


@pytest.mark.parametrize("odd", [*ODD, np.ma.array])
def test_odd_memory_changes_nothing_and_is_not_changed(backend, odd):
    rows, labels = np.tile(P, (13, 1)), np.tile(Y, 13)
    odd_rows, odd_labels = odd(rows), odd(labels)
    for function in FUNCTIONS.values():
        assert_array_equal(function(odd_labels, odd_rows), function(labels, rows), strict=True)
    assert_array_equal(odd_rows, np.tile(P, (13, 1)))
    assert_array_equal(odd_labels, np.tile(Y, 13))


@pytest.mark.parametrize("name", list(FUNCTIONS)[:-1])
def test_no_rows_and_one_row_just_work(backend, name):
    whole = FUNCTIONS[name](Y, P)
    assert_array_equal(FUNCTIONS[name](Y[:0], P[:0]), whole[:0], strict=True)
    assert_array_equal(FUNCTIONS[name]([], P[:0]), whole[:0], strict=True)
    assert_array_equal(FUNCTIONS[name](Y[:1], P[:1]), whole[:1], strict=True)
    assert_array_equal(FUNCTIONS[name](Y[1], P[1]), whole[1], strict=True)


@pytest.mark.parametrize("odd", [np.copy, *ODD[1:]])
@pytest.mark.parametrize("name", list(FUNCTIONS)[:-1])
def test_out_is_filled_and_returned_wherever_it_lies(backend, name, odd):
    expected = FUNCTIONS[name](Y, P)
    out = odd(np.zeros_like(expected))
    assert FUNCTIONS[name](Y, P, out=out) is out
    assert_array_equal(out, expected)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_any_integer_type_that_holds_the_classes_serves_for_decisions(backend, dtype):
    assert om.ord_map(P, out=np.empty(3, dtype)).tolist() == [0, 2, 1]
    assert om.ord_map(P, classes=[5, 7, 9], out=np.empty(3, dtype)).tolist() == [5, 9, 7]
    k = min(np.iinfo(dtype).max + 1, 65_536)
    assert om.mode(np.eye(1, k, k - 1), out=np.empty(1, dtype))[0] == k - 1


@pytest.mark.parametrize(
    ("call", "out", "error", "words"),
    [
        (partial(om.ord_map, P), [0, 0, 0], TypeError, "plain NumPy array, not list"),
        (partial(om.ord_map, P), np.empty(2, int), ValueError, "result has shape (3,)"),
        (partial(om.ord_map, P), read_only(Y), ValueError, "read-only"),
        (partial(om.ord_map, P), np.empty(3), TypeError, "need an integer type"),
        (partial(om.ord_map, np.eye(3, 129)), np.empty(3, "i1"), ValueError, "decisions 0..128"),
        (partial(om.mode, P, nan_policy="propagate"), np.empty(3, "u1"), ValueError, "-1..2"),
        (partial(om.ord_map, P, classes=L), np.empty(3, "U3"), TypeError, "cannot hold labels"),
        (partial(om.crps, Y, P), np.empty(3, "f4"), TypeError, "result has dtype float64"),
        (partial(om.crps, Y, P), P[:, 0], ValueError, "overlaps the input"),
        (partial(om.crps, Y, P), Y.view(float), ValueError, "overlaps the input"),
        (partial(om.project_unimodal, P), P, ValueError, "overlaps the input"),
        (partial(om.ord_map, P), np.ndarray(3, int, Y.copy(), 0, 0), ValueError, "overlaps itself"),
    ],
)
def test_a_wrong_out_is_refused_untouched(backend, call, out, error, words):
    before = np.array(out).tobytes()
    with pytest.raises(error, match=re.escape(words)):
        call(out=out)
    assert np.array(out).tobytes() == before


def test_out_may_be_a_spare_column_of_the_input(backend):
    table = np.column_stack([P, np.zeros(3)])
    om.crps(Y, table[:, :3], out=table[:, 3])
    assert table[:, 3].tolist() == [0.3125, 0.15625, 0.28125]


def test_a_row_error_survives_pickling():
    error = error_of(om.ord_map, [[0.5, NAN]], backend="numpy")
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), vars(copy)) == (str(error), vars(error))


def test_a_missing_package_names_its_extra():
    with pytest.raises(ImportError, match=r"no_such_package .* 'plot' extra"), needs_extra("plot"):
        import no_such_package  # noqa: F401


def test_importing_loads_no_package_but_numpy():
    script = (
        "import sys, numpy; before = set(sys.modules); import ordmap_fast\n"
        "print(*{m.partition('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(loaded) - {"numpy"} == {"ordmap_fast"}


def test_a_total_is_shown_with_the_digits_that_make_it_wrong():
    assert (
        "sums to 1.000000001, not" in error_of(om.mode, [[0.5, 0.5 + 1e-9]], sum_tolerance=0).cause
    )


def test_a_dropped_row_needs_no_weight_and_no_group(backend):
    y, keywords = [None, 2, 1], {"nan_policy": "propagate"}
    assert (
        om.evaluate(y, P, [None, 1, 3], **keywords).crps == om.evaluate(Y[1:], P[1:], [1, 3]).crps
    )
    assert om.compare_rules(y, P, [None, "a", "b"], **keywords).groups == ("a", "b")
    for call in om.evaluate, om.compare_rules:
        assert error_of(call, y, P, [None, 1, None], **keywords).row == 2
