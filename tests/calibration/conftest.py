import numpy as np
import pytest
from scipy.special import softmax


@pytest.fixture(scope="session")
def simulate():
    """Labels, and a model's probabilities whose logits are `sharpness` times the true ones."""

    def rows(count, class_count=5, sharpness=1.0, seed=0, trees=None):
        rng = np.random.default_rng(seed)
        centre = rng.uniform(0, class_count - 1, (count, 1))
        logits = -np.abs(np.arange(class_count) - centre) * 6 / class_count
        labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
        proba = softmax(sharpness * logits, axis=1)
        return labels, proba if trees is None else rng.multinomial(trees, proba) / trees

    return rows
