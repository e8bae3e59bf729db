"""Procedures 1 to 4: out-of-fold predictions of each model, and the paired test on them."""

import warnings
import zlib
from collections import defaultdict
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, cross_val_predict
from tqdm import tqdm

import ordmap_fast as om
from ordmap_fast.models import CumulativeLinkModel

from .ordinal_forest import ordinal_forest_votes
from .tuned_forest import forest_votes, tune

LINKS = ["logit", "probit", "loglog", "cloglog", "cauchit"]
STRUCTURES = ["flexible", "symmetric", "symmetric2", "equidistant"]
CELL = ["family", "task", "variant", "setting"]


def link_models(task, train, test, protocol, rng):
    """Procedure 2. Its flexible thresholds are Procedure 1, which only used another optimiser."""
    X = task.dummies()
    for structure, link in product(STRUCTURES, LINKS):
        model = CumulativeLinkModel(link, structure, classes=range(task.n_classes))
        # Such fits are counted in the tables instead.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(X[train], task.y[train])
        fit = {"warned": not model.converged_, "log_likelihood": model.log_likelihood_}
        yield structure, link, model.predict_proba(X[test]), fit


def ordinal_forests(task, train, test, protocol, rng):
    """Procedure 3."""
    X, size = task.codes(), protocol.ordinal_forest(task.name)
    by_nbest = ordinal_forest_votes(
        X[train], task.y[train], X[test], task.n_classes, protocol.nbests, size, rng
    )
    for nbest, votes in by_nbest.items():
        yield "nbest", str(nbest), votes, {"warned": False}


def tuned_forests(task, train, test, protocol, rng):
    """Procedure 4."""
    X = task.codes(without=task.not_in_tuned)
    training = X[train], task.y[train]
    tuned = {n: tune(*training, task.n_classes, n, rng) for n in dict(protocol.tuned_trees)}
    for tuning_trees, n_trees in protocol.tuned_trees:
        for criterion, mtry in tuned[tuning_trees].items():
            votes = forest_votes(*training, X[test], task.n_classes, mtry, n_trees, rng)
            yield f"{n_trees} trees", criterion, votes, {"warned": False}


FAMILIES = {"link": link_models, "ordinal forest": ordinal_forests, "tuned forest": tuned_forests}


def run(tasks, protocol, seed):
    """A row for each model and fold: both rules' MAE, and the model's p-values over the folds."""
    tables = []
    with tqdm(total=len(FAMILIES) * sum(len(set(t.folds)) for t in tasks), unit="fold") as progress:
        for family, task in product(FAMILIES, tasks):
            progress.set_description(f"{family}, {task.name}")
            tables.append(cross_validate(family, task, protocol, seed, progress.update))
    return pd.concat(tables, ignore_index=True)


def cross_validate(family, task, protocol, seed, after_fold=lambda: None):
    reports, records = defaultdict(dict), []
    for fold in np.unique(task.folds):
        rng, test = generator(family, task, fold, seed), task.folds == fold
        for variant, setting, weights, fit in FAMILIES[family](task, ~test, test, protocol, rng):
            report = om.evaluate(task.y[test], weights, kind="weights")
            reports[variant, setting][fold] = report
            records.append(
                dict(zip(CELL, [family, task.name, variant, setting], strict=True))
                | {"fold": fold, "n_test": report.n, **fit}
                | {"mae_mode": report.mode.mae, "mae_ord_map": report.ord_map.mae}
            )
        after_fold()
    tests = {model: p_values(by_fold) for model, by_fold in reports.items()}
    return pd.DataFrame([row | tests[row["variant"], row["setting"]] for row in records])


def generator(family, task, fold, seed):
    """A result does not depend on which other tasks are run."""
    return np.random.default_rng([seed, fold, zlib.crc32(f"{family} {task.name}".encode())])


def p_values(reports):
    """The one-sided test in favour of each rule."""
    swapped = {fold: SimpleNamespace(mode=r.ord_map, ord_map=r.mode) for fold, r in reports.items()}
    return {
        "p_ord_map": om.RuleComparison.from_reports(reports).p_value,
        "p_mode": om.RuleComparison.from_reports(swapped).p_value,
    }


def split_by_patient(task):
    """The logit model's MAE when no patient is on both sides, which the paper does not ask."""

    def report(model):
        proba = cross_val_predict(
            model,
            task.dummies(),
            task.y,
            groups=task.patients,
            cv=GroupKFold(10),
            method="predict_proba",
        )
        return om.evaluate(task.y, proba)

    logit = report(CumulativeLinkModel(classes=range(task.n_classes)))
    constant = report(DummyClassifier())
    return {"mode": logit.mode.mae, "Ord-MAP": logit.ord_map.mae, "constant": constant.ord_map.mae}
