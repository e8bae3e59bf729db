import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special, stats

import ordmap_fast as om
from ordmap_fast.torch import (
    AUL,
    CL,
    CUB,
    LIKELIHOODS,
    ML,
    POCL,
    POUL,
    UL,
    Binomial,
    Poisson,
    crps_loss,
    make_likelihood,
    unimodality_penalty,
)

LAYERS = [
    *[(name, {}) for name in LIKELIHOODS if name != "aul"],
    *[("aul", {"mixture_rate": rate}) for rate in (0, 0.3, 1)],
    *[(name, {"scale": 0.5, "learn_scale": True}) for name in ("binomial", "poisson")],
]
every_layer = pytest.mark.parametrize(("name", "options"), LAYERS, ids=str)
n_classes = st.integers(2, 12)


def proba(layer, outputs):
    return layer(torch.tensor(outputs, dtype=torch.float64)).exp().detach().numpy()


def outputs_for(layer, size):
    return arrays(np.float64, (8, layer.in_features), elements=st.floats(-size, size))


def test_ul_is_the_softmax_of_minus_the_squared_running_sum():
    weights = np.exp([-4, -1, -9])  # c = -2, -1, 3
    np.testing.assert_allclose(proba(UL(3), [-2, -1, 2]), weights / weights.sum())


def test_aul_mixes_ul_of_the_first_outputs_with_ml_of_the_last():
    expected = 0.75 * special.softmax([-4, -1, -9]) + 0.25 * np.array([0.5, 0.125, 0.375])
    np.testing.assert_allclose(proba(AUL(3, 0.25), [-2, -1, 2, *np.log([4, 1, 3])]), expected)


def test_cl_is_the_differences_of_sigmoids():
    expected = np.diff([0, *special.expit([-2, -1, 3]), 1])
    np.testing.assert_allclose(proba(CL(4), [-2, -1, 2]), expected)


def test_cl_keeps_a_class_whose_sigmoids_both_round_to_one():
    log_proba = CL(3)(torch.tensor([100.0, 1.0]))
    assert log_proba[1].item() == pytest.approx(-100 + math.log(1 - math.exp(-1)))


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        (POCL(4), np.diff([0, *special.expit([-2.5, -1.5, 2.5]), 1])),
        (POUL(3), special.softmax([-6.25, -2.25, -6.25])),
    ],
)
def test_proportional_odds_layers_subtract_the_output_from_ordered_offsets(layer, expected):
    layer.load_state_dict({"steps": torch.tensor([-2.0, -1.0, 2.0])})
    np.testing.assert_allclose(proba(layer, [0.5]), expected)


def test_pocl_starts_with_equal_classes():
    np.testing.assert_allclose(proba(POCL(5), [0]), 0.2, rtol=1e-6)


def test_poul_starts_evenly_spaced_from_minus_one_to_one():
    np.testing.assert_allclose(proba(POUL(3), [0]), special.softmax([-1, 0, -1]), rtol=1e-6)


@pytest.mark.parametrize("container", [list, np.array, torch.tensor])
def test_proportional_odds_layers_start_at_the_given_offsets(container):
    offsets = container([-2, -1, 3])
    expected = np.diff([0, *special.expit([-2.5, -1.5, 2.5]), 1])
    np.testing.assert_allclose(proba(POCL(4, offsets), [0.5]), expected)
    layer = make_likelihood("poul", 3, offsets=offsets)
    np.testing.assert_allclose(proba(layer, [0.5]), special.softmax([-6.25, -2.25, -6.25]))


def test_offsets_closer_than_float32_can_tell_still_learn_their_gap():
    layer = POCL(3, offsets=[1, 1 + 1e-10])
    layer(torch.zeros(1))[1].backward()
    assert layer.steps.grad[1] > 0


@given(n_classes, st.floats(-5, 5), st.sampled_from([0.25, 1, 3]))
def test_binomial_and_poisson_are_scipys_raised_to_one_over_the_scale(k, g, scale):
    laws = {Binomial: stats.binom(k - 1, special.expit(g)), Poisson: stats.poisson(math.exp(g))}
    for layer, law in laws.items():
        expected = special.softmax(law.logpmf(range(k)) / scale)
        np.testing.assert_allclose(proba(layer(k, scale), [g]), expected, atol=1e-7)


@pytest.mark.parametrize("layer", [Binomial, Poisson])
def test_the_scale_is_a_parameter_only_on_request(layer):
    assert not list(layer(4).parameters())
    learning = layer(4, learn_scale=True)
    learning(torch.tensor([0.3]))[0].backward()
    assert learning.log_scale.grad.item() != 0


def test_cub_mixes_a_binomial_with_the_uniform():
    expected = 0.75 * np.array([0.25, 0.5, 0.25]) + 0.25 / 3
    np.testing.assert_allclose(proba(CUB(3, weight=0.75), [0]), expected)


@pytest.mark.parametrize("name", ["ul", "poul", "binomial", "poisson", "cub"])
@given(k=n_classes, size=st.sampled_from([1, 10, 1e4]), data=st.data())
def test_unimodal_likelihoods_are_always_unimodal(name, k, size, data):
    layer = make_likelihood(name, k)
    rows = proba(layer, data.draw(outputs_for(layer, size)))
    if name == "ul":
        assert om.is_unimodal(rows).all()
    assert om.unimodality_deviation(rows).max() < 1e-14


@given(arrays(np.float64, n_classes, elements=st.floats(1e-6, 1)))
def test_ul_can_give_any_positive_unimodal_row(weights):
    row = om.project_unimodal(weights[None], kind="weights")[0]
    c = np.sqrt(np.log(row.max() / row)) * np.sign(np.arange(len(row)) - row.argmax())
    outputs = [c[0], *np.sqrt(np.diff(c))]
    np.testing.assert_allclose(proba(UL(len(row)), outputs), row, rtol=1e-9)


@given(n_classes, st.floats(0, 1, width=32), st.sampled_from([1, 30]), st.data())
def test_auls_deviation_is_at_most_root_two_times_the_rate(k, rate, size, data):
    layer = AUL(k, rate)
    rows = proba(layer, data.draw(outputs_for(layer, size)))
    assert om.unimodality_deviation(rows).max() <= math.sqrt(2) * rate + 1e-14


def test_aul_can_leave_the_unimodal_set():
    rows = proba(AUL(3, 0.25), [[0, 100, 0, 0, 0, 100]])  # 0.75, 0, 0.25
    assert om.unimodality_deviation(rows)[0] == pytest.approx(0.125 * math.sqrt(2))


@given(n_classes, st.sampled_from([1, 1e4]), st.data())
def test_aul_is_ul_at_rate_zero_and_ml_at_rate_one(k, size, data):
    g = torch.tensor(data.draw(outputs_for(AUL(k, 0), size)))
    assert torch.equal(AUL(k, 0)(g), UL(k)(g[:, :k]))
    assert torch.equal(AUL(k, 1)(g), ML(k)(g[:, k:]))


@every_layer
@pytest.mark.parametrize("k", [2, 5, 100])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_extreme_outputs_give_distributions_and_finite_gradients(name, options, k, dtype):
    layer = make_likelihood(name, k, **options)
    rng = np.random.default_rng(0)
    values = rng.choice([-1e4, -100, -1, 0, 1e-30, 1e-6, 1, 100, 1e4], (200, layer.in_features))
    values[:3] = [[-1e4], [0], [1e4]]
    g = torch.tensor(values, dtype=dtype, requires_grad=True)
    log_proba = layer(g)
    assert log_proba.isfinite().all()
    np.testing.assert_allclose(log_proba.detach().exp().sum(-1), 1, atol=1e-5)

    target = torch.from_numpy(rng.integers(k, size=len(g)))
    (log_proba.sum() + crps_loss(log_proba, target)).backward()
    assert all(parameter.grad.isfinite().all() for parameter in layer.parameters())
    # The true gradient passes float16's largest number, as it would for any squared output.
    assert dtype == torch.float16 or g.grad.isfinite().all()


@every_layer
def test_gradients_match_finite_differences(name, options):
    layer = make_likelihood(name, 4, **options).double()
    g = torch.tensor(np.random.default_rng(1).normal(size=(3, layer.in_features)))
    assert torch.autograd.gradcheck(layer, g.requires_grad_())


@every_layer
def test_layers_and_losses_follow_the_device_and_the_leading_axes(name, options):
    layer = make_likelihood(name, 4, **options).to("meta")
    log_proba = layer(torch.empty(2, 3, layer.in_features, device="meta"))
    assert (log_proba.device.type, log_proba.shape) == ("meta", (2, 3, 4))
    target = torch.empty(2, 3, dtype=torch.long, device="meta")
    for loss in (crps_loss, unimodality_penalty):
        assert loss(log_proba, target).device.type == "meta"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_likelihood("probit", 3), "one of ml, ul, aul"),
        (lambda: UL(1), "at least 2"),
        (lambda: AUL(3, 1.5), "between 0 and 1"),
        (lambda: AUL(3, math.nan), "between 0 and 1"),
        (lambda: Poisson(3, scale=0), "positive"),
        (lambda: CUB(3, weight=1), "below 1"),
        (lambda: POCL(3, offsets=[0, 1, 2]), "offsets must be 2 finite numbers"),
        (lambda: POUL(3, offsets=[0, 1]), "offsets must be 3 finite numbers"),
        (lambda: POUL(3, offsets=[0, 1, 1]), "each above the one before"),
        (lambda: POCL(3, offsets=[1, 0]), "each above the one before"),
        (lambda: POCL(3, offsets=[0, math.inf]), "finite"),
        (lambda: CL(4)(torch.zeros(2, 4)), r"\(\.\.\., 3\), not \(2, 4\)"),
        (lambda: POCL(4)(torch.zeros(3)), r"\(\.\.\., 1\), not \(3,\)"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
