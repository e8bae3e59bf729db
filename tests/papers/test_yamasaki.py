import math

import numpy as np
import pandas as pd
import pytest

from bench.papers.yamasaki import datasets, experiment, tables
from bench.papers.yamasaki.__main__ import main, parse
from bench.papers.yamasaki.offsets import starting_offsets
from bench.papers.yamasaki.protocol import METHODS, Piece, Protocol


@pytest.fixture
def toy_folder(tmp_path):
    """Stand-ins for the two data sets of the quick mode."""
    (tmp_path / "datasets").mkdir()
    rng = np.random.default_rng(0)
    for name in ("LEV", "SWD"):
        frame = pd.DataFrame(rng.normal(size=(950, 2)), columns=["x1", "x2"])
        frame["y"] = 1 + np.digitize(frame.x1, [-0.5, 0.5])
        frame.to_csv(datasets.path_of(tmp_path, name), index=False)
    return tmp_path


def test_the_quick_mode_gives_every_table_and_resumes(toy_folder, tmp_path):
    out = tmp_path / "out"
    arguments = [str(toy_folder), "--quick", "--out", str(out), "--jobs", "1"]
    main(arguments)
    report = (out / "tables.md").read_text(encoding="utf-8")
    for error in ("NLL", "MZE", "MAE", "MSE"):
        assert all(f"| {error} | {rival} |" in report for rival in ("ML", "CL", "AUL'"))
        assert all(f"| {error} | POUL, {start} |" in report for start in ("default", "random"))
    assert all(f"| {row} |" in report for row in ("LEV", "SWD", "uniform, K = 10"))
    assert (out / "error-by-rate.png").read_bytes().startswith(b"\x89PNG")

    trials = (out / "trials.csv").read_text()
    lost, *kept = sorted((out / "pieces").iterdir())
    written = [path.stat().st_mtime_ns for path in kept]
    lost.unlink()
    main(arguments)
    assert (out / "trials.csv").read_text() == trials
    assert [path.stat().st_mtime_ns for path in kept] == written


def test_methods_without_offsets_give_tables_too(toy_folder, tmp_path):
    main([str(toy_folder), "--quick", "--out", str(tmp_path), "--jobs", "1", "--methods"])
    assert "| NLL | UL |" in (tmp_path / "tables.md").read_text(encoding="utf-8")


def test_a_saved_piece_is_not_reused_for_other_settings_or_data(toy_folder, tmp_path):
    def run(seed):
        piece = Piece("LEV", 25, "ML", range(1), ((None, 0.0),), epochs=1, seed=seed)
        return experiment.run([piece], toy_folder, tmp_path / "pieces", jobs=1).validation[0]

    first, reseeded = run(1), run(2)
    datasets.path_of(toy_folder, "SWD").replace(datasets.path_of(toy_folder, "LEV"))
    assert len({first, reseeded, run(1)}) == 3


def test_each_trial_chooses_its_candidate_on_the_validation_rows(toy_folder):
    piece = Piece("LEV", 25, "AUL", range(3), ((0.1, 0.0), (0.9, 0.0)), epochs=10, seed=0)
    results = experiment.run_piece(piece, toy_folder)
    best = results.groupby(["criterion", "trial"]).validation.idxmin()
    assert sorted(best) == list(results.index[results.chosen])


def test_the_default_is_the_slides_protocol(data_folder):
    _, protocol = parse([str(data_folder)])
    assert (len(protocol.datasets), protocol.trials, protocol.epochs) == (21, 100, 300)
    assert protocol.sizes == (25, 50, 100, 200, 400, 800)
    assert protocol.rates == pytest.approx(np.arange(0.05, 1, 0.05))


@pytest.mark.parametrize(("name", "d", "k"), [("ERA", 4, 9), ("BA5'", 32, 5), ("CO10", 12, 10)])
def test_data_sets_have_the_slides_shapes(data_folder, name, d, k):
    features, classes = datasets.load(data_folder, name)
    assert (features.shape[1], list(np.unique(classes))) == (d, list(range(k)))


def test_a_missing_file_is_named_before_any_training(toy_folder, capsys):
    with pytest.raises(SystemExit):
        parse([str(toy_folder)])
    assert "era.csv.gz does not exist" in capsys.readouterr().err


def test_pieces_hold_each_trial_once():
    pieces = Protocol(datasets=("LEV",), sizes=(25,), trials=33, starts=("random",)).comparison()
    for method in METHODS:
        assert [t for p in pieces if p.method == method for t in p.trials] == list(range(33))


def test_a_run_begins_with_all_the_pieces_of_a_run_of_fewer_rounds():
    shorter = Protocol(trials=20).comparison()
    assert Protocol(trials=100).comparison()[: len(shorter)] == shorter


def test_the_chosen_starts_are_run_for_the_models_that_have_offsets(toy_folder):
    _, protocol = parse(
        [str(toy_folder), "--quick", "--methods", "POCL", "--starts", "integers", "random"]
    )
    assert {(piece.method, piece.start) for piece in protocol.comparison()} == {
        *[(method, None) for method in ("AUL", "ML", "UL")],
        *[("POCL", start) for start in ("integers", "random")],
    }


@pytest.mark.parametrize("method", ["POCL", "POUL"])
def test_each_start_trains_another_model(toy_folder, method):
    pieces = [
        Piece("LEV", 25, method, range(1), ((None, 0.0),), epochs=1, seed=0, start=start)
        for start in ("default", "integers", "random")
    ]
    assert len({experiment.run_piece(piece, toy_folder).test[0] for piece in pieces}) == 3


def test_offsets_start_at_the_integers_or_at_sums_of_squared_normal_draws():
    assert starting_offsets("POCL", "integers", 4, seed=0) == [0, 1, 2]
    assert starting_offsets("POUL", "integers", 4, seed=0) == [0, 1, 2, 3]
    drawn = np.array([starting_offsets("POUL", "random", 5, seed) for seed in range(1000)])
    assert (drawn[:, 0].std(), np.diff(drawn).mean()) == pytest.approx((0.1, 0.01), rel=0.1)


def test_each_start_has_its_own_row_beside_the_slides_figure():
    models = [("AUL", None, 1), ("POCL", "default", 0), ("POCL", "random", 2)]
    results = pd.DataFrame(
        [(method, start, t, error + t / 10) for method, start, error in models for t in range(5)],
        columns=["method", "start", "trial", "test"],
    ).assign(dataset="LEV", size=25, criterion="nll", chosen=True)
    assert tables.wins(results).to_numpy().tolist() == [
        ["NLL", "POCL, default", "0, 1", "16, 1", 0],
        ["NLL", "POCL, random", "1, 0", "16, 1", 1],
    ]
    assert tables.mean_errors(results).to_numpy().tolist() == [
        [25, "AUL", "1.200"],
        [25, "POCL, default", "0.200"],
        [25, "POCL, random", "2.200"],
    ]


@pytest.mark.parametrize("size", ["2", "900"])
def test_a_size_that_cannot_be_split_off_is_refused_before_any_training(toy_folder, capsys, size):
    with pytest.raises(SystemExit):
        parse([str(toy_folder), "--quick", "--sizes", "25", size])
    assert f"--sizes {size} does not suit LEV" in capsys.readouterr().err


def test_a_split_is_stratified_and_has_no_row_twice():
    classes = np.repeat([0, 1, 2], [200, 760, 40])
    parts = datasets.split(classes, 25, seed=0)
    assert [len(part) for part in parts] == [25, 100, 875]
    assert sorted(np.concatenate(parts)) == list(range(1000))
    assert [list(np.bincount(classes[part])) for part in parts[:2]] == [[5, 19, 1], [20, 76, 4]]
    assert set(parts[0]) != set(datasets.split(classes, 25, seed=1)[0])


def test_wins_are_corrected_for_the_number_of_data_sets():
    # Five errors all below five others: p = 2 / C(10, 5) = 0.0079, between 0.05 / 7 and 0.05 / 6.
    low, high = np.arange(5.0), np.arange(5.0) + 10
    ours, theirs = np.array([low] * 4 + [high] * 2), np.array([high] * 4 + [low] * 2)
    assert tables.count_wins(ours, theirs) == (4, 2)
    assert tables.count_wins(np.array([low] * 7), np.array([high] * 7)) == (0, 0)


def test_uniform_rows_are_unimodal_as_often_as_counting_orders_predicts():
    rates = tables.uniform_rows(seed=0, trials=20).groupby("dataset").ur.mean()
    for k in (4, 5, 6, 9, 10):
        assert rates[f"uniform, K = {k}"] == pytest.approx(
            2 ** (k - 1) / math.factorial(k), abs=0.01
        )
