import numpy as np
import pytest
import torch
from torch import nn

from ordmap_fast.models._network_stack import NetworkStack
from ordmap_fast.models._network_training import CRITERIA, train
from ordmap_fast.torch import AUL, POCL, Binomial, unimodality_penalty

RNG = np.random.default_rng(0)
FEATURES = torch.tensor(RNG.normal(size=(70, 3)), dtype=torch.float32)
CLASSES = torch.tensor(np.digitize(FEATURES[:, 0].numpy() + RNG.normal(size=70), [-1, 0, 1]))
ROWS = torch.tensor(np.stack([RNG.permutation(70) for _ in range(3)]))
TRAINING, VALIDATION = ROWS[:, :25], ROWS[:, 25:]
SEEDS = [5, 6, 7]


def train_alone(start, likelihood, member, penalty, epochs):
    """The slides' protocol with torch's own layers: the validation NLL after each epoch."""
    modules = []
    for layer in start.trunks[0].layers:
        linear = nn.Linear(*layer.weight.shape[1:])
        linear.load_state_dict({"weight": layer.weight[0].T, "bias": layer.bias[0, 0]})
        modules += [linear, nn.Sigmoid()]
    network = nn.Sequential(*modules[:-1], likelihood)
    optimizer = torch.optim.Adam(network.parameters())
    rng = np.random.default_rng(SEEDS[member])
    for t in range(epochs):
        optimizer.param_groups[0]["lr"] = 10 ** (2 * t / epochs - 4)
        for rows in TRAINING[member, rng.permutation(25)].split(16):
            log_proba, y = network(FEATURES[rows]), CLASSES[rows]
            optimizer.zero_grad()
            loss = nn.NLLLoss()(log_proba, y)
            (loss + penalty * unimodality_penalty(log_proba, y, margin=0.05)).backward()
            optimizer.step()
        rows = VALIDATION[member]
        yield nn.NLLLoss()(network(FEATURES[rows]), CLASSES[rows]).item()


@pytest.mark.parametrize(
    "layers",
    [
        [AUL(4, rate) for rate in (0, 0.3, 1)],
        [POCL(4) for _ in SEEDS],
        [Binomial(4, scale, learn_scale=True) for scale in (0.5, 1, 2)],
    ],
    ids=["aul", "pocl", "binomial"],
)
def test_each_member_learns_what_a_plain_network_learns_alone(layers):
    penalties = [0, 2, 0.5]
    networks = NetworkStack(3, layers, SEEDS, (12, 8))
    starts = [networks.member(m) for m in range(3)]
    errors = train(
        networks,
        FEATURES,
        CLASSES,
        TRAINING,
        VALIDATION,
        SEEDS,
        penalties=penalties,
        margin=0.05,
        epochs=20,
    )["nll"].errors
    for m, start in enumerate(starts):
        alone = list(train_alone(start, layers[m], m, penalties[m], 20))
        np.testing.assert_allclose(errors[:, m], alone, rtol=1e-4)


def test_each_criterion_keeps_the_weights_of_its_own_best_epoch():
    networks = NetworkStack(3, [POCL(4)] * 3, SEEDS)
    selections = train(
        networks, FEATURES, CLASSES, TRAINING, VALIDATION, SEEDS, criteria=list(CRITERIA), epochs=60
    )
    assert len({tuple(selection.errors.argmin(0)) for selection in selections.values()}) > 1
    for name, selection in selections.items():
        log_proba = selection.networks.log_proba(FEATURES[VALIDATION])
        errors = CRITERIA[name](CLASSES[VALIDATION].numpy(), log_proba).mean(1)
        np.testing.assert_allclose(errors, selection.errors.min(0), rtol=1e-6)


def test_each_criterion_scores_its_own_decision():
    log_proba = np.log([[0.4, 0.15, 0.05, 0.05, 0.35]])  # mode 0, median 1, mean 1.8
    errors = {name: error(np.array([4]), log_proba)[0] for name, error in CRITERIA.items()}
    assert errors == pytest.approx({"nll": -np.log(0.35), "mze": 1, "mae": 3, "mse": 4})


def test_a_member_is_the_network_that_its_seed_gives_alone():
    features = torch.tensor(RNG.normal(size=(1, 5000, 3)), dtype=torch.float32)
    stack = NetworkStack(3, [AUL(4, 0.1), AUL(4, 0.7)], [1, 2], (8,), n_trunks=2)
    alone = NetworkStack(3, [AUL(4, 0.7)], [2], (8,), n_trunks=2)
    expected = alone(features).detach()
    np.testing.assert_allclose(stack.member(1).log_proba(features), expected, atol=1e-6)
    np.testing.assert_allclose(stack.log_proba(features.expand(2, -1, -1))[1:], expected, atol=1e-6)
