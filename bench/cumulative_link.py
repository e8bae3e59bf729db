"""Time CumulativeLinkModel against statsmodels' OrderedModel: python -m bench.cumulative_link"""

import argparse
import time
from functools import partial

import numpy as np
from statsmodels.miscmodels.ordinal_model import OrderedModel

from ordmap_fast.models import CumulativeLinkModel


def simulate(n_rows, n_features, link):
    """Standard normal predictors, on which statsmodels is at its best, and five equal classes."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    noise = rng.logistic(size=n_rows) if link == "logit" else rng.normal(size=n_rows)
    latent = X @ rng.normal(size=n_features) / np.sqrt(n_features) + noise
    return X, np.digitize(latent, np.quantile(latent, [0.2, 0.4, 0.6, 0.8]))


def fit_ours(X, y, link):
    return CumulativeLinkModel(link).fit(X, y).log_likelihood_


def fit_statsmodels(X, y, link, method):
    # Ours gives no standard errors, so statsmodels is spared the Hessian behind them.
    model = OrderedModel(y, X, distr=link)
    return model.fit(method=method, maxiter=1000, disp=False, skip_hessian=True).llf


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--features", type=int, default=20)
    parser.add_argument("--link", choices=["logit", "probit"], default="logit")
    parser.add_argument("--methods", nargs="+", default=["lbfgs", "bfgs"], help="of statsmodels")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    X, y = simulate(options.rows, options.features, options.link)
    fits = {"CumulativeLinkModel": fit_ours}
    fits |= {f"OrderedModel, {m}": partial(fit_statsmodels, method=m) for m in options.methods}
    best = {}
    for name, fit in fits.items():
        for _ in range(options.repeats):
            start = time.perf_counter()
            log_likelihood = fit(X, y, options.link)
            best[name] = min(best.get(name, np.inf), time.perf_counter() - start)
        ratio = best[name] / best["CumulativeLinkModel"]
        print(f"{name:22} {best[name]:7.3f} s {ratio:6.1f}x   log-likelihood {log_likelihood:.5f}")


if __name__ == "__main__":
    main()
