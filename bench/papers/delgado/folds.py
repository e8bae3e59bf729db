"""The paper's folds, drawn as R draws them."""

import numpy as np

SEED, N_FOLDS = 12345, 10


def paper_folds(n_rows: int) -> np.ndarray:
    """R's `set.seed(12345); sample(1:10, n_rows, replace = TRUE)`, from R 3.6 on."""
    # R fills its Mersenne Twister from a congruential generator, after 51 steps.
    words = [SEED]
    for _ in range(51 + 624):
        words.append((69069 * words[-1] + 1) % 2**32)
    twister = np.random.MT19937()
    twister.state = {"bit_generator": "MT19937", "state": {"key": words[-624:], "pos": 624}}

    folds: list[int] = []
    while len(folds) < n_rows:
        four_bits = (twister.random_raw() >> 16) % 16
        if four_bits < N_FOLDS:
            folds.append(four_bits + 1)
    return np.array(folds)
