import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks
from torch.overrides import TorchFunctionMode

import ordmap_fast as om
from ordmap_fast.models import LikelihoodNetwork
from ordmap_fast.models._network import _hold_out
from ordmap_fast.sklearn import OrdMAPClassifier
from ordmap_fast.torch import LIKELIHOODS

LEVELS = np.array(["low", "medium", "high", "extreme"])


def sample(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, np.digitize(X[:, 0] + 0.3 * rng.normal(size=n), [-0.7, 0, 0.7])


X, Y = sample(48)
X_NEW, Y_NEW = sample(500, seed=1)


def brief(*arguments, **settings):
    return LikelihoodNetwork(*arguments, **{"epochs": 5, "random_state": 0, **settings})


@parametrize_with_checks(
    [brief(mixture_rate=[0.5, 0.9], hidden_layer_sizes=[50], epochs=15, loss="zero_one")],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "text labels have no order"},
)
def test_scikit_learns_conventions_hold(estimator, check):
    check(estimator)


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_every_likelihood_learns(likelihood):
    model = brief(likelihood, 0.2, epochs=80).fit(X, Y)
    # The best constant has a mean absolute error of 1.
    assert np.abs(model.predict(X_NEW) - Y_NEW).mean() < 0.55


def test_the_defaults_learn_from_25_rows():
    model = LikelihoodNetwork(random_state=0).fit(X[:25], Y[:25])
    assert [rate for rate, _ in model.candidates_] == pytest.approx(np.arange(0.05, 1, 0.05))
    assert np.abs(model.predict(X_NEW) - Y_NEW).mean() < 0.55


def test_25_training_and_100_validation_rows_give_useful_probabilities():
    X_val, y_val = sample(100, seed=2)
    model = LikelihoodNetwork(random_state=0).fit(X[:25], Y[:25], X_val=X_val, y_val=y_val)
    # Equal probabilities lose ln 4 = 1.39.
    assert om.log_loss(Y_NEW, model.predict_proba(X_NEW)).mean() < 1


def test_the_validation_rows_choose_the_epoch_the_rate_and_the_penalty():
    model = brief(mixture_rate=[0.1, 0.9], penalty=[5, 0], epochs=40)
    errors = model.fit(X, Y, X_val=X_NEW, y_val=Y_NEW).validation_errors_
    chosen = model.candidates_.index((model.mixture_rate_, model.penalty_))
    assert len(set(errors[-1])) == 4
    assert errors[model.best_epoch_, chosen] == errors.min()
    assert om.log_loss(Y_NEW, model.predict_proba(X_NEW)).mean() == pytest.approx(errors.min())


def test_ul_gets_several_starts_because_one_can_stall():
    dose = np.linspace(0, 3, 60, endpoint=False)[:, None]
    model = brief("ul", epochs=100).fit(dose, dose[:, 0] // 1)
    assert len(set(model.validation_errors_[0])) == len(model.candidates_) == 4
    assert model.score(dose, dose[:, 0] // 1) > 0.8


def test_a_batched_candidate_is_the_model_fitted_alone():
    together = brief(mixture_rate=[0.1, 0.6], n_init=2).fit(X, Y)
    alone = brief(mixture_rate=0.6).fit(X, Y).validation_errors_
    assert [rate for rate, _ in together.candidates_] == [0.1, 0.1, 0.6, 0.6]
    np.testing.assert_allclose(together.validation_errors_[:, [2]], alone, rtol=1e-4)


def test_predictions_are_medians_unless_another_loss_is_given():
    model = brief("ml", epochs=20).fit(X, Y)
    proba = model.predict_proba(X_NEW)
    medians = (proba.cumsum(1) < 0.5).sum(1)
    assert (medians != proba.argmax(1)).any()
    np.testing.assert_array_equal(model.predict(X_NEW), medians)
    np.testing.assert_array_equal(model.set_params(loss="zero_one").predict(X_NEW), proba.argmax(1))


def test_named_classes_give_the_model_of_their_positions():
    numbered = brief("ul").fit(X, Y, X_val=X_NEW, y_val=Y_NEW)
    named = brief("ul", classes=LEVELS).fit(X, LEVELS[Y], X_val=X_NEW, y_val=LEVELS[Y_NEW])
    np.testing.assert_array_equal(named.predict(X_NEW), LEVELS[numbered.predict(X_NEW)])
    np.testing.assert_array_equal(
        named.predict_proba(X_NEW), numbered.predict_proba(X_NEW)[:, [3, 2, 0, 1]]
    )


def test_a_class_without_training_rows_keeps_its_place():
    X_seen, y_seen = X[Y != 1], Y[Y != 1]
    assert brief("cl", classes=range(4)).fit(X_seen, y_seen).predict_proba(X).shape == (48, 4)
    assert list(brief("cl").fit(X_seen, y_seen, X_val=X, y_val=Y).scale_) == [0, 1, 2, 3]


def test_the_units_of_the_predictors_do_not_matter():
    def convert(X):
        return X * [1e-30, 1e200, 1] + [0, 0, 1e6]

    expected = brief("ul").fit(X, Y).predict_proba(X_NEW)
    converted = brief("ul").fit(convert(X), Y).predict_proba(convert(X_NEW))
    np.testing.assert_allclose(converted, expected, atol=1e-5)


@pytest.mark.parametrize("hidden_layer_sizes", [(), (10,)])
def test_predictors_far_outside_the_training_range_give_distributions(hidden_layer_sizes):
    far = X * 1e200
    model = brief(hidden_layer_sizes=hidden_layer_sizes).fit(X, Y, X_val=far, y_val=Y)
    np.testing.assert_allclose(model.predict_proba(far).sum(1), 1)


def test_settings_may_be_numpy_numbers_as_a_parameter_grid_gives_them():
    settings = {"epochs": 3, "batch_size": 8, "mixture_rate": 0.5, "penalty": 1}
    expected = brief(**settings).fit(X, Y).predict_proba(X)
    model = brief(**{name: np.array(value)[()] for name, value in settings.items()})
    np.testing.assert_array_equal(model.fit(X, Y).predict_proba(X), expected)


@pytest.mark.parametrize("mode", [torch.inference_mode, lambda: torch.device("meta")])
def test_the_callers_torch_modes_do_not_change_the_model(mode):
    model = brief("pocl", penalty=[0, 1])
    expected = model.fit(X, Y).predict_proba(X)
    with mode():
        np.testing.assert_array_equal(model.fit(X, Y).predict_proba(X), expected)


@pytest.mark.parametrize("device", ["cpu", torch.device("cpu")])
def test_naming_the_cpu_gives_the_default_model(device):
    expected = brief("pocl").fit(X, Y).predict_proba(X)
    np.testing.assert_array_equal(brief("pocl", device=device).fit(X, Y).predict_proba(X), expected)


class MetaAsAccelerator(TorchFunctionMode):
    """Refuses to mix the meta device with the CPU. Copies from it to the CPU hold zeros."""

    def __init__(self):
        super().__init__()
        self.devices_of_backward = set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.Tensor.cpu and args[0].is_meta:
            return torch.zeros_like(args[0], device="cpu")
        if function is torch.Tensor.backward:
            self.devices_of_backward.add(args[0].device.type)
        result = function(*args, **(kwargs or {}))
        if torch.is_tensor(result):
            assert len({a.device for a in args if torch.is_tensor(a) and a.ndim}) <= 1, function
        return result


@pytest.mark.parametrize("likelihood", ["aul", "pocl"])
def test_training_stays_on_the_device_and_the_model_returns_to_the_cpu(likelihood, monkeypatch):
    adam = torch.optim.Adam  # It has no fused form for the meta device.
    monkeypatch.setattr(torch.optim, "Adam", lambda parameters, fused: adam(parameters))
    model = brief(likelihood, 0.5, penalty=[0, 1], hidden_layer_sizes=[2], epochs=2, device="meta")
    with MetaAsAccelerator() as accelerator:
        model.fit(X, Y)
    assert accelerator.devices_of_backward == {"meta"}
    assert {tensor.device.type for tensor in model.network_.state_dict().values()} == {"cpu"}


def test_a_pickle_without_a_device_refits_on_the_cpu():
    model = brief("pocl").fit(X, Y)
    del model.device
    stored = pickle.loads(pickle.dumps(model))
    assert stored.get_params()["device"] == "cpu"
    np.testing.assert_array_equal(stored.fit(X, Y).predict_proba(X), model.predict_proba(X))


def test_the_seed_alone_decides_the_model_and_global_state_is_untouched():
    state = torch.get_rng_state()
    model = brief(mixture_rate=0.5)
    expected = clone(model).fit(X, Y).predict_proba(X)
    frame = pd.DataFrame(X, columns=list("abc"))
    with torch.no_grad(), config_context(transform_output="pandas"):
        np.testing.assert_allclose(model.fit(frame, Y).predict_proba(frame), expected, atol=1e-6)
    assert not np.allclose(model.set_params(random_state=1).fit(X, Y).predict_proba(X), expected)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("likelihood", "settings", "count"),
    [
        ("aul", {}, 4 * 10 + 11 * 8),
        ("aul", {"separate_networks": True}, 2 * (4 * 10 + 11 * 4)),
        ("cub", {}, 4 * 10 + 11 + 1),
        ("poisson", {}, 4 * 10 + 11),
        ("poisson", {"learn_scale": True}, 4 * 10 + 11 + 1),
    ],
)
def test_the_network_has_the_parameters_asked_for(likelihood, settings, count):
    model = brief(likelihood, hidden_layer_sizes=[10], **settings).fit(X, Y)
    assert sum(parameter.numel() for parameter in model.network_.parameters()) == count


@pytest.mark.parametrize("progress", [False, True])
def test_progress_is_shown_only_on_request(progress, capsys):
    brief("ml", progress=progress).fit(X, Y)
    assert ("5/5" in "".join(capsys.readouterr())) == progress


@given(st.lists(st.integers(0, 4), min_size=2, max_size=60), st.floats(0.01, 0.99))
def test_held_out_rows_are_a_stratified_part_of_the_rows(classes, fraction):
    classes = np.array(classes)
    training, validation = _hold_out(classes, fraction, seed=0)
    assert min(len(training), len(validation)) >= 1
    assert sorted([*training, *validation]) == list(range(len(classes)))
    share = np.bincount(classes, minlength=5) * len(validation) / len(classes)
    assert np.abs(np.bincount(classes[validation], minlength=5) - share).max() <= 1


@pytest.mark.parametrize(
    "setting",
    [
        {"likelihood": "probit"},
        {"mixture_rate": "best"},
        {"mixture_rate": []},
        {"mixture_rate": [0.5, 2]},
        {"penalty": -1},
        {"penalty": np.nan},
        {"penalty": 1e40},
        {"penalty_margin": -0.1},
        {"criterion": "accuracy"},
        {"validation_fraction": 1},
        {"validation_fraction": "half"},
        {"hidden_layer_sizes": (10, 0)},
        {"n_init": 0},
        {"epochs": 0},
        {"batch_size": 0},
        {"loss": "huber"},
        {"device": "abacus"},
        {"device": "cuda:99"},
        {"device": "meta"},
        {"device": None},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        brief(**setting).fit(X, Y)


@pytest.mark.parametrize(
    ("validation", "message"),
    [
        ({"X_val": X}, "together"),
        ({"X_val": X, "y_val": Y[1:]}, "inconsistent"),
        ({"X_val": X[:, :2], "y_val": Y}, "2 features"),
        ({"X_val": X, "y_val": Y + 1}, "y_val holds 4"),
    ],
)
def test_bad_validation_rows_are_refused(validation, message):
    with pytest.raises(ValueError, match=message):
        brief(classes=range(4)).fit(X, Y, **validation)


def test_a_failed_refit_does_not_pair_the_old_network_with_the_new_scale():
    model = brief("ml").fit(X, Y)
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit(X, Y[1:] + 10)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_fractional_validation_labels_do_not_widen_the_scale():
    with pytest.raises(ValueError, match="continuous"):
        brief("ul").fit(X, Y, X_val=X_NEW, y_val=Y_NEW + 0.5)


def test_a_wrapped_networks_validation_labels_are_numbered_like_the_training_labels():
    rows, places = np.linspace(-1, 1, 30)[:, None], np.arange(30) // 10

    def errors(scale):
        network = LikelihoodNetwork("cl", random_state=0, epochs=2, hidden_layer_sizes=[2])
        y = np.array(scale)[places]
        model = OrdMAPClassifier(network, scale).fit(rows, y, X_val=rows[::2], y_val=y[::2])
        return model.estimator_.validation_errors_.tolist()

    assert errors([1, 1.5, 2]) == errors([0, 1, 2])
