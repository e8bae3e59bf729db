"""Time the 19 candidates for r as one batched model against one after another.

python -m bench.network_batching [--epochs 300] [--threads 1]
"""

import argparse
from time import perf_counter

import numpy as np
import torch

from ordmap_fast.models import LikelihoodNetwork
from ordmap_fast.models._network_training import EPOCHS, MIXTURE_RATES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100, help="training rows")
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)

    rng = np.random.default_rng(0)
    X = rng.normal(size=(options.rows + 100, 10))
    y = np.digitize(X[:, :3].sum(1) + rng.normal(size=len(X)), [-1.7, -0.5, 0.5, 1.7])

    def fit(rate: str | float, epochs: int = options.epochs) -> np.ndarray:
        model = LikelihoodNetwork("aul", rate, random_state=0, epochs=epochs)
        return model.fit(X[100:], y[100:], X_val=X[:100], y_val=y[:100]).validation_errors_

    fit("auto", epochs=1)  # torch imports much of itself at the first optimiser step
    start = perf_counter()
    together = fit("auto")
    batched = perf_counter() - start
    start = perf_counter()
    apart = np.hstack([fit(rate) for rate in MIXTURE_RATES])
    sequential = perf_counter() - start

    print(f"one after another  {sequential:6.2f} s")
    print(f"batched            {batched:6.2f} s   {sequential / batched:.1f}x")
    # The high learning rates of the late epochs amplify rounding, so the two drift apart there.
    gap = np.abs(together - apart)[: options.epochs // 3 + 1].max()
    print(f"largest difference in validation NLL over the first third of the epochs: {gap:.1e}")


if __name__ == "__main__":
    main()
