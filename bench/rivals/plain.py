"""The plain NumPy and SciPy expression for each function."""

import numpy as np
import scoringrules
from scipy.optimize import isotonic_regression
from scipy.special import entr, expit, softmax
from sklearn import metrics


def ord_map(y, p):
    return (p.cumsum(axis=1) >= 0.5).argmax(axis=1)


def mode(y, p):
    return p.argmax(axis=1)


def quantile(y, p):
    return (p.cumsum(axis=1) >= 0.9).argmax(axis=1)


def loss_matrix(classes):
    gaps = np.arange(classes)[:, None] - np.arange(classes)
    return np.where(gaps > 0, 2.0 * gaps, -gaps)


def bayes_decision(y, p, loss):
    return (p @ loss).argmin(axis=1)


def expected_loss(y, p, loss):
    return p @ loss


def crps(y, p):
    return ((p.cumsum(axis=1) - (y[:, None] <= np.arange(p.shape[1]))) ** 2).sum(axis=1)


def brier(y, p):
    return ((p - (y[:, None] == np.arange(p.shape[1]))) ** 2).sum(axis=1)


def log_loss(y, p):
    return -np.log(p[np.arange(len(p)), y])


def entropy(y, p):
    return entr(p).sum(axis=1) / np.log(2)


def is_unimodal(y, p):
    steps = np.diff(p, axis=1)
    return ~(np.logical_or.accumulate(steps < 0, axis=1) & (steps > 0)).any(axis=1)


def to_proba(y, p):
    return p / p.sum(axis=1, keepdims=True)


def from_logits(y, x):
    return ord_map(y, softmax(x, axis=1))


def from_coral(y, x):
    return (x > 0).sum(axis=1)


def from_corn(y, x):
    return (expit(x).cumprod(axis=1) > 0.5).sum(axis=1)


def rps_score(y, p):
    return scoringrules.rps_score(y + 1, p)


def report_by_arrays(y, p):
    """The figures of a report that scikit-learn and scoringrules give for whole arrays."""
    labels = np.arange(p.shape[1])
    figures = [rps_score(y, p).mean(), is_unimodal(y, p).mean()]
    figures += [
        metrics.log_loss(y, p, labels=labels),
        metrics.brier_score_loss(y, p, labels=labels),
    ]
    for decided in ord_map(y, p), mode(y, p):
        figures += [
            metrics.confusion_matrix(y, decided, labels=labels),
            metrics.mean_absolute_error(y, decided),
            metrics.mean_squared_error(y, decided),
            metrics.cohen_kappa_score(y, decided, labels=labels, weights="quadratic"),
        ]
    return figures


def deviation_by_rows(y, p):
    def error(values, rising):
        return ((isotonic_regression(values, increasing=rising).x - values) ** 2).sum()

    splits = range(1, p.shape[1])
    return np.sqrt([min(error(r[:s], True) + error(r[s:], False) for s in splits) for r in p])
