"""The ordinal forest of R. Hornung (Journal of Classification 37, 2020)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from sklearn.ensemble import RandomForestRegressor

import ordmap_fast as om


@dataclass(frozen=True)
class ForestSize:
    """`nsets`, `ntreeperdiv` and `ntreefinal` of the R package ordinalForest."""

    partitions: int
    trees_per_partition: int
    final_trees: int


class PartitionForest:
    """A regression forest on the normal scores of one partition of [0, 1] into classes."""

    def __init__(self, X, y, borders, n_trees, rng):
        edges = np.r_[0, borders, 1]
        scores = ndtri((edges[:-1] + edges[1:]) / 2)
        self.cuts = ndtri(borders)
        self.forest = RandomForestRegressor(
            n_trees, max_features="sqrt", min_samples_split=11, random_state=rng.integers(2**32)
        ).fit(X, scores[y])

    def votes(self, X, out_of_bag=False):
        """How many trees put each row in each class's interval."""
        votes = np.zeros((len(X), len(self.cuts) + 1))
        for tree, bag in zip(self.forest, self.forest.estimators_samples_, strict=True):
            rows = np.arange(len(X))
            if out_of_bag:
                rows = np.delete(rows, bag)
            votes[rows, np.digitize(tree.predict(X[rows]), self.cuts)] += 1
        return votes

    def out_of_bag_crps(self, X, y):
        votes = self.votes(X, out_of_bag=True)
        voted = votes.any(axis=1)
        return om.crps(y[voted], votes[voted], kind="weights").mean()


def ranked_partitions(X, y, n_classes, size, rng):
    """The inner borders of random partitions, the best by out-of-bag CRPS first."""
    partitions = np.sort(rng.random((size.partitions, n_classes - 1)), axis=1)
    losses = [
        PartitionForest(X, y, borders, size.trees_per_partition, rng).out_of_bag_crps(X, y)
        for borders in partitions
    ]
    return partitions[np.argsort(losses)]


def ordinal_forest_votes(X, y, X_test, n_classes, nbests, size, rng):
    """The test rows' votes for each `nbest`. One search of the partitions serves them all."""
    ranked = ranked_partitions(X, y, n_classes, size, rng)
    return {
        n: PartitionForest(X, y, ranked[:n].mean(axis=0), size.final_trees, rng).votes(X_test)
        for n in nbests
    }
