"""Four small models' predictions for rows that they were not trained on."""

import hashlib
import warnings
from pathlib import Path

import numpy as np
import sklearn
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.papers.delgado import tasks
from bench.papers.yamasaki import datasets

# The sources with over 4,000 rows, dealt out in alphabetical order. Variants stay together.
HALVES = {
    "design": ["AB5", "AB10", "CH5", "CH10", "CO5", "CO10", "CO10'", "wvs"],
    "published": [
        *["BA5", "BA10", "BA5'", "BA10'", "CE10", "CE5'"],
        *["parkinsons_motor_5", "parkinsons_total_4"],
    ],
}
MODELS = {
    "logistic": LogisticRegression(max_iter=500),
    "forest": RandomForestClassifier(50, random_state=0),
    "boosting": HistGradientBoostingClassifier(max_iter=50, random_state=0),
    "network": MLPClassifier((64,), max_iter=200, random_state=0),
}
TRAINING_ROWS, MOST_HELD_OUT = 1_000, 7_000


def held_out(data_folder, cache, name, model):
    """Return shuffled labels and probabilities, from the cache if this very code has made them."""
    recipe = hashlib.sha256(Path(__file__).read_bytes() + sklearn.__version__.encode())
    path = cache / f"{name}-{model}-{recipe.hexdigest()[:12]}.npz"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        y, proba = _predict(data_folder, name, model)
        np.savez(path, y=y, proba=proba)
    with np.load(path) as stored:
        return stored["y"], stored["proba"]


def _predict(data_folder, name, model):
    if name in datasets.FILES:
        X, y = datasets.load(data_folder, name)
    else:
        task = tasks.load(data_folder, name)
        X, y = task.dummies(), task.y
    order = np.random.default_rng(0).permutation(len(y))[: TRAINING_ROWS + MOST_HELD_OUT]
    train, rest = np.split(order, [TRAINING_ROWS])
    X, pipeline = X.astype(float), make_pipeline(StandardScaler(), sklearn.clone(MODELS[model]))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return y[rest], pipeline.fit(X[train], y[train]).predict_proba(X[rest])
