"""What holds for every source: no row is lost or mispaired, and the parts' types are reconciled."""

import gc
import io
import weakref
from pathlib import Path

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ordmap_fast as om

P = ["p0", "p1", "p2"]
SCALE = ["lo", "mid", "hi"]
# The CRPS of each row is 0.25² + 0.5².
ROWS = pd.DataFrame({"y": [2, 0], "p0": [0.25, 0.5], "p1": [0.25, 0.25], "p2": [0.5, 0.25]})
MANY = pd.concat([ROWS] * 20, ignore_index=True).assign(id=range(40))
CRPS = 0.3125


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_folder(frames):
    Path("parts").mkdir(exist_ok=True)
    for number, frame in enumerate(frames):
        frame.to_parquet(f"parts/{number}.parquet", index=False)
    return "parts"


def as_dask(frames):
    return dd.from_map(pd.DataFrame.copy, frames, meta=frames[0][:0], enforce_metadata=False)


@pytest.fixture(params=[list, iter, as_folder, as_dask])
def several(request):
    return request.param


def counts(groups):
    return {key: report.n for key, report in groups.items()}


SHUFFLED = MANY.drop(columns="y").sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "source",
    [
        lambda: SHUFFLED,
        lambda: [SHUFFLED[:15], SHUFFLED[15:]],
        lambda: as_dask([SHUFFLED]),
        lambda: dd.from_pandas(MANY, 2).shuffle("id").drop(columns="y"),
        lambda: pl.DataFrame(SHUFFLED).lazy(),
        lambda: duckdb.connect().from_df(SHUFFLED),
    ],
)
def test_rows_whose_order_may_differ_are_paired_only_by_id(source):
    data = om.scan(MANY, "y")
    with pytest.raises(ValueError, match="pair them by an id with on="):
        data.compare({"same": om.scan(source())})
    assert data.compare({"same": om.scan(source())}, on="id")["same"].crps.difference == 0


def test_frames_that_each_count_their_own_rows_are_paired_by_position(several):
    other = om.scan(several([ROWS[P]] * 20))
    assert om.scan(MANY, "y").compare({"same": other})["same"].crps.difference == 0


@pytest.mark.parametrize(
    "stream",
    [
        lambda: iter([ROWS] * 4),
        lambda: (frame for frame in [ROWS] * 4),
        lambda: pd.read_csv(io.StringIO(MANY.to_csv(index=False)), chunksize=5),
        lambda: pa.table(MANY).to_reader(5),
        lambda: io.BytesIO(MANY.to_csv(index=False).encode()),
    ],
)
def test_a_stream_that_a_failed_scan_has_opened_is_refused(stream):
    source = stream()
    with pytest.raises(ValueError, match="no column 'typo'"):
        om.scan(source, "typo")
    gc.collect()
    with pytest.raises(ValueError, match="an earlier scan has taken rows"):
        om.scan(source, "y")


def test_a_file_that_is_back_at_its_start_is_scanned_whole():
    file = io.BytesIO(MANY.to_csv(index=False).encode())
    earlier = om.scan(file, "y")
    file.seek(0)
    with pytest.raises(ValueError, match="used up"):
        earlier.evaluate()
    assert om.scan(file, "y").evaluate().n == 40


def test_an_abandoned_iterator_does_not_keep_its_tables():
    frame = ROWS.copy()
    watched = weakref.ref(frame)
    om.scan(iter([ROWS, frame]))
    del frame
    gc.collect()
    om.scan(iter([ROWS]))
    assert watched() is None


def test_paths_may_come_from_an_iterator():
    assert om.scan(Path(as_folder([ROWS] * 3)).glob("*.parquet"), "y").evaluate().n == 6


def test_numbers_beside_text_are_refused_only_where_they_are_needed(several):
    frames = [ROWS.assign(g=1), ROWS.assign(g=["1", "A"])]
    assert om.scan(several(frames), "y").evaluate().crps == CRPS
    with pytest.raises(ValueError, match=r"column 'g' .* give it one type throughout"):
        om.scan(several(frames), "y").evaluate("g")
    with pytest.raises(ValueError, match=r"'g' is of type int64 in .*string in (table |parts.)1"):
        om.scan(several(frames), "y").score(to="out.parquet")


@pytest.mark.parametrize("nothing", [np.nan, None])
def test_parts_without_values_settle_no_type(several, nothing):
    frames = [ROWS.assign(g=nothing).astype(object)[:0], ROWS.assign(g=nothing), ROWS.assign(g="x")]
    frames.append(frames[1])
    assert counts(om.scan(several(frames), "y").evaluate("g")) == {"x": 2, None: 4}
    om.scan(several(frames), "y").score(to="out.parquet")
    assert pl.read_parquet("out.parquet")["g"].to_list() == [None, None, "x", "x", None, None]


def test_plain_text_beside_categories_gives_the_same_keys(several):
    frames = [ROWS.assign(g="x"), ROWS.assign(g=pd.Categorical(["x", "z"]))]
    assert counts(om.scan(several(frames), "y").evaluate("g")) == {"x": 3, "z": 1}


def test_float32_keeps_its_ties_beside_float64(several):
    tie = pd.DataFrame([[0.02, 0.48, 0.5]], columns=P)
    om.scan(several([tie, tie.astype("float32")])).score(to="out.parquet")
    scored = pl.read_parquet("out.parquet")
    assert scored["ord_map"].to_list() == [1, 1]
    assert scored["p0"].to_list() == [0.02, float(np.float32(0.02))]
    assert om.scan(several([ROWS.astype("float32"), ROWS]), "y").evaluate().crps == CRPS


@pytest.mark.parametrize("container", [pd.concat, list, iter, as_dask])
@pytest.mark.parametrize(
    "values",
    [
        pd.period_range("2020-01", periods=3, freq="M"),
        pd.interval_range(0, 3),
        pd.cut([0.5, 1.5, 2.5], [0, 1, 2, 3]),
    ],
)
def test_periods_and_intervals_stay_what_they_are(container, values):
    frames = [ROWS.assign(y=values.take([2, 0]))] * 2
    groups = om.scan(container(frames), "y", classes=list(values)).evaluate("y")
    assert counts(groups) == {values[0]: 2, values[2]: 2}
    assert (groups.total.crps, groups.total.classes) == (CRPS, tuple(values))
    data = om.scan(frames[0], "y", classes=list(values))
    assert data.compare({"same": om.scan(frames[0][::-1])}, on="y")["same"].crps.difference == 0


def test_ordered_intervals_give_the_scale():
    labels = pd.cut([2.5, 0.5], [0, 1, 2, 3])
    report = om.scan(ROWS.assign(y=labels), "y").evaluate()
    assert (report.crps, report.classes) == (CRPS, tuple(labels.categories))


def test_a_first_part_may_lack_a_category_or_the_cure_is_classes(several):
    named = ROWS.set_axis(["y", *SCALE], axis=1)
    short = named[1:].assign(y=pd.Categorical(["lo"], SCALE[:2], ordered=True))
    frames = [short, named.assign(y=pd.Categorical(["hi", "lo"], SCALE, ordered=True))]
    keywords = {}
    if several in (iter, as_dask):
        with pytest.raises(ValueError, match=r"If later ones have more, .* classes="):
            om.scan(several(frames), "y", SCALE).evaluate()
        keywords = {"classes": SCALE}
    report = om.scan(several(frames), "y", SCALE, **keywords).evaluate()
    assert (report.n, report.crps, list(report.classes)) == (3, CRPS, SCALE)


def test_the_names_that_a_calibration_remembers_select_the_columns():
    named = MANY.rename(columns=dict(zip(P, SCALE, strict=True)))
    fitted = om.scan(named, "y", SCALE).calibrate(None, coverage=0.5)
    data = om.scan(named[["hi", "id", "lo", "y", "mid"]], "y")
    assert data.evaluate(calibration=fitted).crps == CRPS
    assert data.proba == tuple(SCALE)


@pytest.mark.parametrize("keywords", [{"kind": "logits"}, {"classes": [0, 1]}])
def test_a_refusal_of_the_whole_input_names_the_folder(keywords):
    with pytest.raises(ValueError, match=r"^parts: "):
        om.scan(as_folder([MANY, MANY]), "y", P, **keywords).evaluate()


@pytest.mark.parametrize("unrelated", [3.3, 0.3])
def test_the_candidate_is_the_set_of_columns_that_sums_to_one(unrelated):
    frame = ROWS.set_axis(["y", "home", "tie", "away"], axis=1).assign(z=unrelated)
    with pytest.raises(ValueError, match=r"proba=\['home', 'tie', 'away'\]"):
        om.scan(frame, "y").evaluate()


def test_the_default_json_of_pandas_gets_a_short_error_with_its_cure():
    Path("parts").mkdir()
    MANY.to_json("parts/a.jsonl", orient="records", lines=True)
    MANY.to_json("parts/b.json")
    with pytest.raises(ValueError, match=r'b\.json.*orient="records", lines=True') as raised:
        om.scan("parts", "y").evaluate()
    assert len(str(raised.value)) < 300
