import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ordmap_fast as om
from ordmap_fast.torch import crps_loss, unimodality_penalty

LOG_PROBA = torch.tensor(
    [[0.125, 0.25, 0.5, 0.125], [0.375, 0.125, 0.0625, 0.4375], [0.0625, 0.3125, 0.25, 0.375]],
    dtype=torch.float64,
).log()
TARGET = torch.tensor([2, 0, 3])
both_losses = pytest.mark.parametrize("loss", [crps_loss, unimodality_penalty])


def test_crps_has_the_hand_calculated_values():
    losses = crps_loss(LOG_PROBA, TARGET, reduction="none")
    np.testing.assert_allclose(losses, [0.171875, 0.83203125, 0.53515625])


@given(st.integers(2, 20), st.integers(0, 1000), st.booleans())
def test_crps_of_logits_is_the_kernels(k, seed, normalize):
    rng = np.random.default_rng(seed)
    logits, y = 3 * rng.normal(size=(2, 5, k)), rng.integers(k, size=(2, 5))
    losses = crps_loss(torch.tensor(logits), torch.tensor(y), normalize=normalize, reduction="none")
    expected = om.crps(y, logits, normalize=normalize, kind="logits")
    np.testing.assert_allclose(losses, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("margin", "expected"), [(0, [0, 0.375, 0.0625]), (0.2, [0.075, 0.7125, 0.3375])]
)
def test_the_penalty_adds_the_steps_that_go_the_wrong_way(margin, expected):
    penalties = unimodality_penalty(LOG_PROBA, TARGET, margin=margin, reduction="none")
    np.testing.assert_allclose(penalties, expected)


@both_losses
def test_the_default_is_the_mean_of_the_rows(loss):
    rows = loss(LOG_PROBA, TARGET, reduction="none")
    assert loss(LOG_PROBA, TARGET) == rows.mean()
    assert loss(LOG_PROBA, TARGET.to(torch.uint8), reduction="sum") == rows.sum()


@both_losses
def test_gradients_match_finite_differences(loss):
    assert torch.autograd.gradcheck(lambda x: loss(x, TARGET), LOG_PROBA.clone().requires_grad_())


@pytest.mark.parametrize(("loss", "expected"), [(crps_loss, 2), (unimodality_penalty, 1)])
def test_a_class_of_probability_zero_leaves_the_gradient_finite(loss, expected):
    log_proba = torch.tensor([[0.0, 0.0, 1.0]]).log().requires_grad_()
    value = loss(log_proba, torch.tensor([0]))
    value.backward()
    assert value.item() == expected
    assert log_proba.grad.isfinite().all()


@both_losses
@pytest.mark.parametrize(
    ("target", "error", "message"),
    [
        ([2, 0, 4], RuntimeError, "Class values"),
        ([2, -1, 3], RuntimeError, "Class values"),
        ([[2], [0], [3]], ValueError, "shape"),
        ([2], ValueError, "shape"),
        ([2, 0.5, 3], TypeError, "integer"),
    ],
)
def test_a_bad_target_is_refused(loss, target, error, message):
    with pytest.raises(error, match=message):
        loss(LOG_PROBA, torch.tensor(target))


def test_bad_options_are_named():
    with pytest.raises(ValueError, match="reduction"):
        crps_loss(LOG_PROBA, TARGET, reduction="average")
    with pytest.raises(ValueError, match="margin"):
        unimodality_penalty(LOG_PROBA, TARGET, margin=-1)


@both_losses
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("classes", [2, 5, 1000])
def test_probabilities_are_refused(loss, dtype, classes):
    logits = 3 * torch.randn(64, classes, generator=torch.Generator().manual_seed(0))
    with pytest.raises(ValueError, match=r"pass the logits, or proba\.log\(\)"):
        loss(logits.to(dtype).softmax(-1), torch.zeros(64, dtype=torch.long))


def test_both_cures_for_rows_that_sum_to_one_work():
    rows, target = torch.tensor([[0.0, 1.0]]), torch.tensor([1])
    with pytest.raises(ValueError, match=r"log_softmax\(-1\)"):
        crps_loss(rows, target)
    assert crps_loss(rows.log(), target) == 0
    assert crps_loss(rows.log_softmax(-1), target).item() == pytest.approx(1 / (1 + np.e) ** 2)


def test_logits_that_sum_to_one_by_chance_are_taken():
    target = torch.tensor([1, 1])
    assert crps_loss(torch.tensor([[0.5, 0.5], [2.0, 2.0]]), target) == 0.25
    assert crps_loss(torch.tensor([[0.5, 0.5]], dtype=torch.bfloat16), target[:1]) == 0.25


@pytest.mark.parametrize(
    "transform", [lambda f: torch.compile(f, fullgraph=True, backend="eager"), torch.vmap]
)
def test_the_check_for_probabilities_does_not_stop_compiled_code(transform):
    def loss(logits):
        return crps_loss(logits, torch.ones(logits.shape[:-1], dtype=torch.long), reduction="none")

    assert transform(loss)(torch.zeros(3, 2)).tolist() == [0.25] * 3
