"""What is pickled today names nothing private, so that it opens wherever the code moves."""

import copy
import io
import pickle

import numpy as np
import pyarrow as pa
import pytest

import ordmap_fast as om

RNG = np.random.default_rng(0)
PROBA, LABELS = RNG.dirichlet(np.ones(3), 200), RNG.integers(3, size=200)
FOLDS = np.arange(200) % 4
MODELS = {"flat": [1 / 3] * 3, "model": PROBA}


def scanned():
    return om.scan(pa.table({"y": LABELS, "fold": FOLDS, "proba": list(PROBA)}), "y", "proba")


STORED = {
    "report": lambda: om.evaluate(LABELS, PROBA),
    "rule": lambda: om.evaluate(LABELS, PROBA).mode,
    "groups": lambda: om.evaluate(LABELS, PROBA, by=FOLDS),
    "sum of groups": lambda: sum(
        om.evaluate(LABELS, PROBA, by=keys) for keys in (np.arange(200), FOLDS)
    ),
    "long scale": lambda: om.evaluate([0, 99], np.full((2, 100), 0.01)),
    "reliability": lambda: om.reliability(LABELS, PROBA),
    "curves": lambda: om.reliability(LABELS, PROBA).curves,
    "profile": lambda: om.Profile.of(LABELS, PROBA),
    "gains": lambda: om.Profile.of(LABELS, PROBA).gains(3),
    "models": lambda: om.compare_models(LABELS, MODELS, clusters=FOLDS),
    "differences": lambda: om.compare_models(LABELS, MODELS)["model"],
    "rules": lambda: om.compare_rules(LABELS, PROBA, FOLDS),
    "calibration": lambda: om.calibrate(LABELS, PROBA, coverage=0.8),
    "trial": lambda: scanned().try_calibration(),
    "overview": lambda: scanned().overview("fold"),
}
KEYS_OF_VERSION_1 = {
    "Calibration": "classes class_count columns names method map tail coverage"
    " miss_distance map_rows guarantee_rows fitted_on spare_mass",
    "CalibrationTrial": "calibration whole before after folds",
    "Curve": "forecast observed share",
    "Dense": "sums",
    "Difference": "mean difference low high p_value skill standard_error",
    "Differences": "crps brier log_loss mae",
    "Entries": "cells weights",
    "Gains": "entropy expected observed standard_error",
    "ModelComparison": "totals clusters names level eps",
    "Overview": "report groups reliability profile paired_test",
    "Profile": "totals labelled farthest",
    "Reliability": "totals",
    "Report": "totals",
    "Reports": "totals library orders",
    "Row": "proba nearest mode ord_map deviation",
    "RuleComparison": "groups mae_mode mae_ord_map p_value",
    "RuleReport": "table values weighted",
    "Sparse": "shape parts tidy",
    "Totals": "tables classes values weighted keys",
}


class Watching(pickle.Unpickler):
    """Notes the names of ours that a pickle looks up, and the keys of each state."""

    def __init__(self, value):
        super().__init__(io.BytesIO(pickle.dumps(value)))
        self.names, self.keys = set(), {}

    def find_class(self, module, name):
        if not module.startswith("ordmap_fast"):
            return super().find_class(module, name)
        self.names.add(f"{module}.{name}")
        return self.restore

    def restore(self, name, version, state):
        assert version == 1
        self.keys[name] = " ".join(state)
        return om.restore(name, version, state)


@pytest.mark.parametrize("name", STORED)
def test_a_pickle_has_one_public_name_and_gives_the_same_figures(name):
    value = STORED[name]()
    reader = Watching(value)
    for again in reader.load(), copy.deepcopy(value):
        assert type(again) is type(value)
        assert repr(again) == repr(value)
    assert reader.names == {"ordmap_fast.restore"}


def test_the_state_changes_only_with_its_version():
    reader = Watching([make() for make in STORED.values()])
    reader.load()
    assert reader.keys == KEYS_OF_VERSION_1


def test_a_pickle_of_a_later_version_is_refused():
    with pytest.raises(ValueError, match="upgrade ordmap_fast"):
        om.restore("Report", 2, {})
