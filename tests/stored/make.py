"""Make the samples that test_stored.py opens, with the code of a release.

    python tests/stored/make.py COMMIT

This writes the folder COMMIT beside this file: what that release pickles and saves, and in
values.json what those objects gave then. Run it once for each release, and never again for an old
one. It needs git, scikit-learn and torch, but no compiler.
"""

import gzip
import json
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
SCALE = ["low", "medium", "high"]
KEYWORDS = {"classes": SCALE, "columns": sorted(SCALE)}
ROWS = 36
PROMISES = {
    "ordinal": {"coverage": 0.7},
    "temperature": {"miss_distance": 0.4},
    "none": {"coverage": 0.8},
}


def run_with_release(commit: str) -> None:
    """Run this script again, with the package as it was at `commit`."""
    with tempfile.TemporaryDirectory() as source:
        archive = subprocess.check_output(["git", "archive", commit, "python"], cwd=HERE.parents[1])
        subprocess.run(["tar", "x", "-C", source], input=archive, check=True)
        settings = {"PYTHONPATH": f"{source}/python", "ORDMAP_BACKEND": "numpy"}
        command = [sys.executable, __file__, commit, source]
        subprocess.run(command, env=os.environ | settings, check=True)


def write_samples(folder: Path, source: Path) -> None:
    import ordmap_fast as om

    if not Path(om.__file__).is_relative_to(source):
        sys.exit("An editable install hides the release: use an environment without one.")
    folder.mkdir()
    rng = np.random.default_rng(17)
    X = rng.normal(size=(ROWS, 2)).round(2)
    y = np.take(SCALE, np.digitize(X @ [1.5, -1] + rng.logistic(size=ROWS), [-1, 1]))
    values = {"X": X, "y": y}
    objects = _since_0_2(X, y, values)
    if hasattr(om, "calibrate"):
        objects |= _since_0_3(X, y, values, folder)
    for name, stored in objects.items():
        data = gzip.compress(pickle.dumps(stored, protocol=4), mtime=0)
        (folder / f"{name}.pickle.gz").write_bytes(data)
    text = json.dumps(values, default=lambda array: array.tolist())
    (folder / "values.json").write_text(f"{text}\n")


def _since_0_2(X: np.ndarray, y: np.ndarray, values: dict) -> dict:
    """Return the objects to pickle, and add what they give to `values`."""
    import ordmap_fast as om
    from ordmap_fast import plot
    from ordmap_fast.models import CumulativeLinkModel, LikelihoodNetwork
    from ordmap_fast.sklearn import OrdMAPClassifier, make_crps_scorer

    # The wrapped estimator is this package's, as those of scikit-learn change with its version.
    models = {
        "classifier": OrdMAPClassifier(CumulativeLinkModel(link="probit"), classes=SCALE),
        "cumulative_link": CumulativeLinkModel(classes=SCALE),
        "network": LikelihoodNetwork(
            classes=SCALE, hidden_layer_sizes=(3,), epochs=5, random_state=0
        ),
    }
    values["predict_proba"] = {name: own.fit(X, y).predict_proba(X) for name, own in models.items()}
    proba = values["predict_proba"]["cumulative_link"]
    report, scorer = om.evaluate(y, proba, **KEYWORDS), make_crps_scorer(SCALE)
    comparison = om.compare_rules(y, proba, np.arange(ROWS) % 6, **KEYWORDS)
    values["report"] = report.to_dict()
    values["p_value"] = comparison.p_value
    values["scorer_of_cumulative_link"] = scorer(models["cumulative_link"], X, y)
    profile = plot.Profile.of(y, proba, **KEYWORDS)
    summaries = {"report": report, "comparison": comparison, "profile": profile}
    return models | summaries | {"scorer": scorer}


def _since_0_3(X: np.ndarray, y: np.ndarray, values: dict, folder: Path) -> dict:
    """The same for what came with release 0.3.0. Calibrations are also saved in `folder`."""
    import ordmap_fast as om
    from ordmap_fast.models import CumulativeLinkModel
    from ordmap_fast.sklearn import OrdMAPClassifier

    proba, row = values["predict_proba"]["cumulative_link"], np.arange(ROWS)
    calibrated = OrdMAPClassifier(
        CumulativeLinkModel(), classes=SCALE, calibration="ordinal", coverage=0.7, cv=3
    ).fit(X, y)
    values["predict_proba"]["calibrated"] = calibrated.predict_proba(X)
    values["predict_interval"] = calibrated.predict_interval(X)

    groups = om.evaluate(y, proba, by={"site": row % 2, "late": row >= 20}, **KEYWORDS)
    rivals = {"flat": np.full((ROWS, 3), 1 / 3), "link": proba}
    models = om.compare_models(y, rivals, clusters=row % 9, **KEYWORDS)
    reliability = om.reliability(y, proba, **KEYWORDS)
    values["groups"] = groups.to_frame("pandas").to_dict("list")
    values["models"], values["reliability"] = models.to_dict(), reliability.to_dict()

    calibrations, values["calibrated"] = {}, {}
    for name, promise in PROMISES.items():
        method = None if name == "none" else name
        calibration = calibrations[name] = om.calibrate(y, proba, method, **promise, **KEYWORDS)
        calibration.save(folder / f"calibration-{name}.json")
        values["calibrated"][name] = {
            "to_proba": om.to_proba(proba, calibration=calibration, **KEYWORDS),
            "interval": om.interval(proba, calibration=calibration, **KEYWORDS),
        }
    return {
        "calibrated": calibrated,
        "calibration": calibrations["ordinal"],
        "groups": groups,
        "models": models,
        "reliability": reliability,
    }


if __name__ == "__main__":
    if len(sys.argv) == 3:
        write_samples(HERE / sys.argv[1], Path(sys.argv[2]))
    elif len(sys.argv) == 2:
        run_with_release(sys.argv[1])
    else:
        sys.exit(__doc__)
