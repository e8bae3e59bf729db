import dataclasses
import datetime
import enum
import hashlib
import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest

from ordmap_fast import Calibration, calibrate, ord_map
from ordmap_fast._calibration.fitting import fit

EXAMPLE = Calibration(
    classes=("low", "high"),
    class_count=2,
    method="temperature",
    map=(1e-300, 0.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    tail=0.0625,
    coverage=0.9,
    map_rows=1000,
    guarantee_rows=999,
)
VERSION_1 = (
    '{"class_count":2,"classes":["low","high"],"columns":null,"coverage":0.9,'
    '"format":"ordmap_fast calibration",'
    '"guarantee_rows":999,"map":[1e-300,0.5,0.0,0.0,0.0,0.0,0.0,0.0],"map_rows":1000,'
    '"method":"temperature","miss_distance":null,"tail":0.0625,"version":1}'
)


def signed(text):
    return text[:-1] + f',"sha256":"{hashlib.sha256(text.encode()).hexdigest()}"}}'


@pytest.fixture
def path(tmp_path):
    EXAMPLE.save(tmp_path / "calibration.json")
    return tmp_path / "calibration.json"


def test_the_first_format_stays_as_it_is(path):
    assert json.loads(path.read_text()) == json.loads(signed(VERSION_1))
    path.write_text(signed(VERSION_1))
    assert Calibration.load(path) == EXAMPLE


@pytest.mark.parametrize("method", ["ordinal", "temperature", None])
@pytest.mark.parametrize("promise", [{}, {"coverage": np.float32(0.75)}, {"miss_distance": 1}])
def test_a_calibration_survives_a_file_and_a_pickle(simulate, path, method, promise):
    made = fit(*simulate(100, trees=10), method=method, **promise)
    made.save(str(path))
    assert {made, Calibration.load(path), pickle.loads(pickle.dumps(made))} == {made}
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize(
    "classes", [("1", 1), (False, True), (1.0, 0.1), (2**70 + 1, -3), ("é\n", "高"), None]
)
def test_classes_keep_their_values_and_types(path, classes):
    dataclasses.replace(EXAMPLE, classes=classes).save(path)
    assert repr(Calibration.load(path).classes) == repr(classes)


@pytest.mark.parametrize(
    "label", [b"a", (1, 2), np.inf, datetime.date(2020, 1, 1), enum.IntEnum("Grade", "A").A]
)
def test_a_class_that_json_would_change_is_refused(path, label):
    with pytest.raises(ValueError, match=r"JSON cannot hold the class .* or pickle"):
        dataclasses.replace(EXAMPLE, classes=(0, label)).save(path)
    assert Calibration.load(path) == EXAMPLE


def test_a_save_that_fails_leaves_the_old_file_and_no_other(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*calibration\.json"):
        Calibration(class_count=3).save(path)
    assert (Calibration.load(path), os.listdir(path.parent)) == (EXAMPLE, [path.name])


def test_a_path_that_cannot_be_a_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"c\.json"):
        EXAMPLE.save(tmp_path / "absent" / "c.json")
    with pytest.raises(ValueError, match="not a regular file"):
        EXAMPLE.save(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_saving_keeps_a_link_and_the_files_mode(path):
    link = path.with_name("current.json")
    link.symlink_to(path)
    path.chmod(0o640)
    Calibration(class_count=3).save(link)
    assert (Calibration.load(path).class_count, path.stat().st_mode & 0o777) == (3, 0o640)


def test_other_line_ends_and_indents_are_no_damage(path):
    text = json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert Calibration.load(path) == EXAMPLE


def test_every_cut_and_every_changed_byte_is_refused(path):
    whole = signed(VERSION_1).encode()
    for at in range(len(whole)):
        for broken in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(broken)
            with pytest.raises(ValueError, match=r"calibration\.json is damaged"):
                Calibration.load(path)


@pytest.mark.parametrize("content", [b"[]", b"{}", b"PAR1\xff\x00", pickle.dumps(EXAMPLE)])
def test_another_kind_of_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="is no calibration"):
        Calibration.load(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.5,", "NaN,"),
        ("0.5,", "Infinity,"),
        ("0.5,", '"0.5",'),
        ("0.5,", ""),
        ("1e-300", "0.0"),
        ("0.0625", "NaN"),
        ("0.0625", "0.75"),
        ("0.0625", "null"),
        ("0.9", "null"),
        ('"high"', '"low"'),
        ('"temperature"', "null"),
        ('"class_count":2', '"class_count":2.0'),
        ('"version":1', '"version":0'),
    ],
)
def test_impossible_values_are_refused_even_with_their_checksum(path, old, new):
    path.write_text(signed(VERSION_1.replace(old, new)))
    with pytest.raises(ValueError, match="is damaged"):
        Calibration.load(path)


def test_a_newer_file_asks_for_an_upgrade(path):
    path.write_text('{"format": "ordmap_fast calibration", "version": 3}')
    with pytest.raises(ValueError, match=r"version 3.*upgrade ordmap_fast"):
        Calibration.load(path)


def test_a_calibration_says_what_it_does_and_promises():
    assert str(EXAMPLE).splitlines() == [
        "classes        ['low', 'high']",
        "probabilities  temperature scaling, from 1,000 rows (T = 2)",
        "intervals      coverage of at least 90%, from 999 rows (tail 0.0625)",
    ]
    bare = Calibration(class_count=3, tail=0.0, miss_distance=0.1, guarantee_rows=50)
    assert str(bare).splitlines() == [
        "classes        [0, 1, 2]",
        "probabilities  left alone",
        "intervals      mean miss of at most 0.1 steps, from 50 rows (always the whole scale)",
    ]


def test_a_map_that_could_overflow_is_refused():
    with pytest.raises(ValueError, match=r"none beyond 1e\+100"):
        Calibration(class_count=2, method="ordinal", map=(1e-6, 1e308, 1e308, *[0.0] * 5))


def test_names_are_kept_in_a_file_of_the_second_version(path):
    named = dataclasses.replace(EXAMPLE, names=("yes", "no"), columns=("high", "low"))
    named.save(path)
    assert (json.loads(path.read_text())["version"], Calibration.load(path)) == (2, named)


@pytest.mark.parametrize("edges", [[0, 1, 2, 3], [-np.inf, 1.5, 2.5, np.inf]])
def test_the_classes_of_pandas_cut_are_saved(path, edges):
    labels = pd.cut(pd.Series([1, 2, 3] * 20), edges)
    proba = np.tile(np.eye(3), (20, 1))
    made = calibrate(labels, proba[:, ::-1], None, 0.9, columns=labels.cat.categories[::-1])
    made.save(path)
    loaded = Calibration.load(path)
    assert loaded == made
    assert ord_map(proba, calibration=loaded, columns=loaded.classes).tolist() == labels.tolist()
