import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.miscmodels.ordinal_model import OrderedModel

import ordmap_fast as om
from bench.papers.delgado import calibrated, procedures, simulations, tables, tasks
from bench.papers.delgado.__main__ import main
from bench.papers.delgado.folds import paper_folds
from bench.papers.delgado.ordinal_forest import ForestSize, PartitionForest, ordinal_forest_votes
from bench.papers.delgado.protocol import PROTOCOLS
from bench.papers.delgado.tuned_forest import forest_votes, tune
from ordmap_fast.models import CumulativeLinkModel


def test_the_quick_run_writes_every_table_and_figure(data_folder, tmp_path, capsys):
    main([str(data_folder), "--quick", "--out", str(tmp_path)])
    text = capsys.readouterr().out
    assert text == (tmp_path / "tables.txt").read_text()
    for title in ["Table 1", "Table 2", "Table 3", "B.4", "B.5", "B.7", "B.8", "Figures 3"]:
        assert title in text
    assert len(list(tmp_path.glob("*.png"))) == 8
    folds = pd.read_csv(tmp_path / "folds.csv")
    assert len(folds) == 10 * (20 + 1 + 2)
    assert "against R's polr" in text
    polr = polr_folds(data_folder, "hearth")
    assert tables.against_r(folds, polr).loc["hearth"].tolist() == [10, 0, 0, 0]


def test_the_quick_run_needs_only_a_data_set(tmp_path, capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(150, 2)), columns=["chest_pain", "restecg"])
    (tmp_path / "datasets").mkdir()
    table.assign(Class=rng.integers(1, 6, 150)).to_csv(tmp_path / "datasets/hearth.csv")
    main([str(tmp_path), "--quick", "--out", str(tmp_path)])
    text = capsys.readouterr().out
    assert "Table B.8" in text
    assert "polr" not in text


@pytest.mark.parametrize("name", ["wvs", "wine", "hearth", "ces11", "parkinsons"])
def test_the_folds_are_those_that_r_draws(data_folder, name):
    expected = pd.read_csv(data_folder / f"reference/folds/{name}.csv").fold
    assert_array_equal(paper_folds(len(expected)), expected)


def test_a_missing_data_folder_is_named(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main([str(tmp_path), "--quick"])
    assert "hearth.csv is missing" in capsys.readouterr().err


def polr_folds(data_folder, name):
    reference = pd.read_csv(data_folder / "reference/procedure1.csv")
    return reference[(reference.dataset == name) & (reference.link == "logistic")]


@pytest.mark.parametrize("name", ["wvs", "wine", "hearth", "ces11"])
def test_the_logit_models_errors_are_polrs_up_to_a_stray_row(data_folder, name):
    task, reference = tasks.load(data_folder, name), polr_folds(data_folder, name)
    assert len(reference) == 10
    X = task.dummies()
    for fold in reference.itertuples():
        test = task.folds == fold.fold
        model = CumulativeLinkModel().fit(X[~test], task.y[~test])
        assert model.log_likelihood_ == pytest.approx(fold.train_loglik, abs=1e-3)
        report = om.evaluate(task.y[test], model.predict_proba(X[test]))
        assert abs(report.mode.absolute_error - fold.abs_error_mode) < task.n_classes
        assert abs(report.ord_map.absolute_error - fold.abs_error_median) <= 1


def test_on_parkinsons_we_reach_statsmodels_maximum_where_polr_stops_short(data_folder):
    task = tasks.load(data_folder, "parkinsons_motor_5")
    X, y = task.dummies()[task.folds != 1], task.y[task.folds != 1]
    peer = OrderedModel(y, np.linalg.qr(X - X.mean(axis=0)).Q * np.sqrt(len(X)), distr="logit")
    maximum = peer.fit(method="bfgs", gtol=1e-7, disp=False, skip_hessian=True).llf
    assert CumulativeLinkModel().fit(X, y).log_likelihood_ == pytest.approx(maximum, abs=1e-5)
    assert polr_folds(data_folder, task.name).train_loglik.iloc[0] < maximum - 60


@pytest.mark.parametrize("name", tasks.NAMES[:-1])
def test_polrs_own_probabilities_give_its_errors_on_our_tasks(data_folder, name):
    task, reference = tasks.load(data_folder, name), polr_folds(data_folder, name)
    proba = pd.read_csv(data_folder / f"reference/predictions/{name}.csv").filter(regex=r"^p\d")
    comparison = om.compare_rules(task.y, proba, task.folds, classes=range(task.n_classes))
    assert_allclose(comparison.mae_mode, reference.mae_mode)
    assert_allclose(comparison.mae_ord_map, reference.mae_median)


@pytest.mark.parametrize("name", tasks.NAMES)
def test_no_predictor_gives_the_class_away(data_folder, name):
    task = tasks.load(data_folder, name)
    assert all(abs(np.corrcoef(column, task.y)[0, 1]) < 0.7 for column in task.codes().T)


def test_a_seed_fixes_the_forests(data_folder):
    task = tasks.load(data_folder, "wine")
    first, again, other = (
        procedures.cross_validate("tuned forest", task, PROTOCOLS["quick"], seed)
        for seed in (0, 0, 1)
    )
    assert first.equals(again)
    assert not first.equals(other)


def test_both_forests_learn_a_staircase_that_skips_a_class():
    rng = np.random.default_rng(0)
    X, y = np.repeat(np.float32([[0], [1], [2]]), 40, axis=0), np.repeat([0, 1, 3], 40)
    expected = 7 * np.eye(4)[[0, 1, 3]]
    assert_array_equal(forest_votes(X, y, X[::40], 4, 1, 7, rng), expected)
    votes = ordinal_forest_votes(X, y, X[::40], 4, [2], ForestSize(3, 3, 7), rng)
    assert_array_equal(votes[2], expected)


def test_a_leaf_votes_by_its_class_shares_and_not_by_its_mean():
    X, y = np.zeros((1000, 1), dtype=np.float32), np.repeat([0, 2], [400, 600])
    forest = PartitionForest(X, y, np.array([0.2, 0.8]), 20, np.random.default_rng(0))
    assert_allclose(forest.votes(X[:1]) / 20, [[0.4, 0, 0.6]], atol=0.02)


def test_out_of_bag_votes_come_from_the_trees_that_did_not_see_the_row():
    rng = np.random.default_rng(0)
    X, y = rng.random((300, 2), dtype=np.float32), rng.integers(2, size=300)
    forest = PartitionForest(X, y, np.array([0.5]), 30, rng)
    assert forest.votes(X, out_of_bag=True).sum() / (300 * 30) == pytest.approx(1 / np.e, abs=0.02)
    assert forest.out_of_bag_crps() > 0.25  # Noise cannot be forecast better than by a coin.


def test_tuning_prefers_many_candidates_when_one_predictor_in_twenty_matters():
    rng = np.random.default_rng(0)
    X = rng.random((300, 20), dtype=np.float32)
    assert min(tune(X, np.digitize(X[:, 0], [0.3, 0.6]), 3, 1, rng).values()) > 8


def test_the_gain_is_the_modes_error_less_the_medians():
    assert_array_equal(simulations.gains(np.array([[4.0, 3, 3]])), [[-1, 1, 1]])


def test_the_net_wins_of_three_classes_are_the_volumes_of_the_cube():
    # The rules differ when an end class is the largest but under half: 2 * (1/3 - 1/6).
    wins = simulations.net_wins(3, 10_000, np.random.default_rng(0))
    assert_allclose(wins.iloc[0], [0, 100 / 3, 0], atol=2)


def test_the_sign_test_counts_both_directions():
    cells = pd.DataFrame(
        {"p_ord_map": [0.01] * 3 + [0.99, 0.5], "p_mode": [0.99] * 3 + [0.01, 0.5]}
    )
    assert tables.sign_test(cells) == "4/3/1 (0.312500)"


def test_no_row_serves_two_of_the_forest_the_calibration_and_the_score(monkeypatch):
    y, folds, uses = np.arange(60) % 2, np.arange(60) // 6, []

    def votes(X, y, X_test, *_):
        uses.append(X[:, 0])
        return {2: np.column_stack([X_test[:, 0], np.ones(len(X_test))])}

    def recording(function):
        return lambda y, rows, **keywords: uses.append(rows[:, 0]) or function(y, rows, **keywords)

    monkeypatch.setattr(calibrated, "ordinal_forest_votes", votes)
    for name in ("calibrate", "evaluate"):
        monkeypatch.setattr(om, name, recording(getattr(om, name)))
    task = tasks.Task("numbered", pd.DataFrame({"row": range(60)}), y, folds)
    calibrated.before_and_after(task, PROTOCOLS["quick"], 0)
    for trained, held, scored in zip(uses[::4], uses[1::4], uses[3::4], strict=True):
        assert sorted([*trained, *held, *scored]) == list(range(60))
    assert_array_equal(np.concatenate(uses[3::4]), range(60))
