"""Section 6: the two rules on rows of independent uniform weights, for each fixed true class."""

import numpy as np
import pandas as pd

import ordmap_fast as om

CLASS_COUNTS = (3, 4, 5, 6)
MOST_ROWS = 10_000
ENTROPY_BINS = 20


def gains(weights):
    """The mode's absolute error minus Ord-MAP's, with a column for each true class."""
    true = np.arange(weights.shape[1])
    mode, median = om.mode(weights, kind="weights"), om.ord_map(weights, kind="weights")
    return np.abs(mode[:, None] - true) - np.abs(median[:, None] - true)


def net_wins(n_classes, step, rng):
    """Figures 3 and 4: the percentage of rows that Ord-MAP wins, less those that it loses."""
    sizes = range(step, MOST_ROWS + 1, step)
    shares = [np.sign(gains(rng.random((size, n_classes)))).mean(axis=0) for size in sizes]
    return 100 * pd.DataFrame(shares, index=sizes, columns=range(1, n_classes + 1))


def gain_by_entropy(n_classes, rng):
    """Figures 5 and 6: the mean gain and its standard error, at each bin's mean entropy."""
    weights = rng.random((MOST_ROWS, n_classes))
    entropy = pd.Series(om.entropy(weights, kind="weights"))
    bin_entropy = entropy.groupby(pd.cut(entropy, ENTROPY_BINS, labels=False)).transform("mean")
    bins = pd.DataFrame(gains(weights), columns=range(1, n_classes + 1)).groupby(bin_entropy)
    return bins.mean(), bins.sem()
