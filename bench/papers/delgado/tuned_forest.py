"""A random forest whose number of candidate predictors is tuned by accuracy or by MAE."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold

import ordmap_fast as om

DRAWS, INNER_FOLDS = 10, 3
ERRORS = {"accuracy": "error_rate", "mae": "mae"}


def forest_votes(X, y, X_test, n_classes, mtry, n_trees, rng):
    """One vote a tree, as in R's randomForest; scikit-learn would average the leaves' shares."""
    forest = RandomForestClassifier(n_trees, max_features=mtry, random_state=rng.integers(2**32))
    forest.fit(X, y)
    chosen = [forest.classes_[tree.predict(X_test).astype(int)] for tree in forest]
    return np.eye(n_classes)[chosen].sum(axis=0)


def tune(X, y, n_classes, n_trees, rng):
    """The best of a random draw of `mtry` for each criterion, judged on the mode as caret does."""
    splits = list(KFold(INNER_FOLDS, shuffle=True, random_state=rng.integers(2**32)).split(X))

    def cross_validate(mtry):
        votes = np.empty((len(y), n_classes))
        for train, test in splits:
            votes[test] = forest_votes(X[train], y[train], X[test], n_classes, mtry, n_trees, rng)
        return om.evaluate(y, votes, kind="weights").mode

    candidates = np.unique(rng.integers(1, X.shape[1], DRAWS, endpoint=True)).tolist()
    reports = [cross_validate(mtry) for mtry in candidates]
    return {
        criterion: candidates[np.argmin([getattr(report, error) for report in reports])]
        for criterion, error in ERRORS.items()
    }
