"""A Polars expression gives an expression, whose type a query knows before it runs."""

import polars as pl
import pytest

import ordmap_fast as om

L = ["low", "medium", "high"]
FRAME = pl.LazyFrame(
    {"y": ["low", "high"], "p_high": [0.25, 0.75], "p_low": [0.5, 0.0], "p_medium": [0.25, 0.25]}
)
NAMED, Y = pl.col("^p_.*$"), pl.col("y")
IN_ORDER = [f"p_{label}" for label in L]
CRPS = [0.3125, 0.0625]


@pytest.fixture(params=["in-memory", "streaming"])
def run(request):
    def run(expression, frame=FRAME):
        query = frame.select(expression)
        result = query.collect(engine=request.param)
        assert query.collect_schema() == result.schema
        return result.to_series()

    return run


@pytest.mark.parametrize(
    "proba",
    [
        NAMED,
        pl.selectors.float(),
        pl.struct(NAMED),
        pl.concat_list(IN_ORDER),
        pl.concat_arr(IN_ORDER),
        pl.concat_list(pl.struct(label=pl.lit(c), score=f"p_{c}") for c in sorted(L)),
    ],
)
def test_columns_a_struct_and_lists_are_all_predictions(run, proba):
    result = run(om.crps(Y, proba, classes=L))
    assert (result.name, result.dtype, result.to_list()) == ("crps", pl.Float64, CRPS)
    medians = run(om.ord_map(proba, classes=L))
    assert (medians.dtype, medians.to_list()) == (pl.Enum(L), ["low", "high"])


def test_the_type_follows_the_columns_and_the_classes(run):
    assert run(om.entropy(NAMED.cast(pl.Float32))).dtype == pl.Float32
    assert run(om.is_unimodal(NAMED)).dtype == pl.Boolean
    assert run(om.mode(pl.col(IN_ORDER))).to_list() == [0, 2]
    assert run(om.to_proba(NAMED, classes=L))[0] == {"low": 0.5, "medium": 0.25, "high": 0.25}
    assert run(om.quantile(pl.concat_arr(IN_ORDER), [0.1, 0.9])).to_list() == [[0, 2], [1, 2]]


def test_score_gives_a_struct_on_the_scale_of_the_labels(run):
    result = run(om.score(Y.cast(pl.Enum(L)), NAMED, ["ord_map", "crps"]))
    assert result.dtype == pl.Struct({"ord_map": pl.Enum(L), "crps": pl.Float64})
    assert result.struct.field("crps").to_list() == CRPS


def test_a_literal_label_serves_every_row(run):
    assert run(om.crps(pl.lit("low"), NAMED, classes=L)).to_list() == [0.3125, 1.5625]


def test_a_missing_row_gives_a_null_decision(run):
    proba = pl.when(Y == "high").then(pl.struct(NAMED))
    assert run(om.ord_map(proba, classes=L, nan_policy="propagate")).to_list() == [None, "high"]


def test_scores_can_be_grouped():
    query = FRAME.group_by("y").agg(om.crps(Y, NAMED, classes=L).mean())
    assert dict(query.collect().rows()) == {"low": 0.3125, "high": 0.0625}


def test_an_error_keeps_its_cause(run):
    with pytest.raises(ValueError, match=r"batch of the query: proba, row 0.*sums to 2"):
        run(om.ord_map(NAMED * 2))
    with pytest.raises(ValueError, match="pass classes="):
        run(om.entropy(pl.concat_list(IN_ORDER)).mean())
    with pytest.raises(ValueError, match="pass columns="):
        run(om.score(None, NAMED, classes=["low", "mid", "high"]).struct.unnest())
    with pytest.raises(ValueError, match="kind must be"):
        om.ord_map(NAMED, kind="odds")


def test_a_list_of_expressions_goes_in_a_struct(run):
    proba = list(map(pl.col, IN_ORDER))
    with pytest.raises(TypeError, match=r"pl\.struct\(proba\)"):
        om.mode(proba)
    assert run(om.mode(pl.struct(proba))).to_list() == [0, 2]


def test_an_expression_does_not_mix_with_data():
    with pytest.raises(TypeError, match="y_true must be one too"):
        om.crps([0, 1], NAMED)
    with pytest.raises(TypeError, match="collect the query"):
        om.crps(Y, [[0.5, 0.5]])
    with pytest.raises(TypeError, match="collect the query"):
        om.evaluate(Y, NAMED)


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_a_bad_row_in_a_users_own_function_keeps_its_cause(engine):
    own = pl.struct(NAMED * 2).map_batches(
        lambda rows: om.entropy(rows), pl.Float64, is_elementwise=True
    )
    with pytest.raises(ValueError, match=r"proba, row 0.*sums to 2"):
        FRAME.select(own).collect(engine=engine)


def test_a_row_error_that_is_rebuilt_from_its_text_keeps_it():
    with pytest.raises(ValueError, match=r"^proba, row 3: is bad$"):
        raise om.RowError(str(om.RowError(row=3, cause="is bad")))


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    "leave_out",
    [
        lambda rows: rows.filter(Y != "unknown"),
        lambda rows: rows.drop_nulls(),
        lambda rows: rows.join(pl.LazyFrame({"y": L}), on="y"),
        lambda rows: pl.LazyFrame({"y": L}).join(rows, on="y"),
        lambda rows: rows.join(pl.LazyFrame({"y": L}), on="y", how="semi"),
    ],
)
def test_a_filter_on_a_score_sees_only_the_rows_that_reach_it(leave_out, engine):
    rows = leave_out(pl.concat([FRAME, pl.LazyFrame({"y": ["unknown"]})], how="diagonal"))
    crps = om.crps(Y, NAMED, classes=L)
    for query in (
        rows.filter(crps > 0.1),
        rows.filter(om.score(Y, NAMED, classes=L).struct.field("crps") > 0.1),
        rows.filter(om.quantile(NAMED, 0.25, classes=L) == "low"),
        rows.with_columns(crps).filter(pl.col("crps") > 0.1),
    ):
        assert query.collect(engine=engine)["y"].to_list() == ["low"]
