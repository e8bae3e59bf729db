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
        self.X, self.y, self.n_classes = X, y, len(scores)
        self.forest = RandomForestRegressor(
            n_trees, max_features="sqrt", min_samples_split=11, random_state=rng.integers(2**32)
        ).fit(X, scores[y])

    def votes(self, X, out_of_bag=False):
        """The class shares of each row's leaves, summed over the trees.

        These are ordinalForest's probabilities under `perffunction="probability"`, which the paper
        uses. Its other settings give a tree's whole vote to the interval of the leaf's mean.
        """
        votes = np.zeros((len(X), self.n_classes))
        for tree, bag in zip(self.forest, self.forest.estimators_samples_, strict=True):
            in_leaf = np.zeros((tree.tree_.node_count, self.n_classes))
            np.add.at(in_leaf, (tree.apply(self.X[bag]), self.y[bag]), 1)
            rows = np.delete(np.arange(len(X)), bag if out_of_bag else [])
            counts = in_leaf[tree.apply(X[rows])]
            votes[rows] += counts / counts.sum(axis=1, keepdims=True)
        return votes

    def out_of_bag_crps(self):
        votes = self.votes(self.X, out_of_bag=True)
        voted = votes.any(axis=1)
        return om.crps(self.y[voted], votes[voted], kind="weights").mean()


def ranked_partitions(X, y, n_classes, size, rng):
    """The inner borders of random partitions, the best by out-of-bag CRPS first."""
    partitions = np.sort(rng.random((size.partitions, n_classes - 1)), axis=1)
    losses = [
        PartitionForest(X, y, borders, size.trees_per_partition, rng).out_of_bag_crps()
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
