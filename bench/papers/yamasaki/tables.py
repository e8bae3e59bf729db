"""The slides' tables, from the rows that `experiment.run` returns."""

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

import ordmap_fast as om

from . import published

SIGNIFICANCE = 0.05


def uniform_rows(seed: int, trials: int = 100, rows: int = 1000) -> pd.DataFrame:
    """UR and MUD of distributions drawn uniformly from the simplex."""
    rng = np.random.default_rng(seed)
    records = []
    for k in np.repeat([4, 5, 6, 9, 10], trials):
        report = om.evaluate(None, rng.dirichlet(np.ones(k), rows))
        records.append(
            (f"uniform, K = {k}", report.unimodality_rate, report.mean_unimodality_deviation)
        )
    return pd.DataFrame(records, columns=["dataset", "ur", "mud"])


def unimodality(survey: pd.DataFrame) -> pd.DataFrame:
    """Tables 1 and 2: the mean and standard deviation over trials, beside the slides' mean."""
    table = {
        name: {
            "UR": f"{trials.ur.mean():.4f} ± {trials.ur.std():.4f}",
            "UR, slides": f"{published.UNIMODALITY[name][0]:.4f}",
            "MUD": f"{trials.mud.mean():.4f} ± {trials.mud.std():.4f}",
            "MUD, slides": f"{published.UNIMODALITY[name][1]:.4f}",
        }
        for name, trials in survey.dropna(subset="ur").groupby("dataset", sort=False)
    }
    return pd.DataFrame.from_dict(table, orient="index").rename_axis("Data").reset_index()


def count_wins(ours: np.ndarray, theirs: np.ndarray) -> tuple[int, int]:
    """On how many data sets each side's errors, of shape (data sets, trials), are lower.

    A win is a two-sided Mann-Whitney U-test below 0.05 divided by the number of data sets.
    """
    test = mannwhitneyu(ours, theirs, axis=1)
    significant = test.pvalue < SIGNIFICANCE / len(ours)
    lower = test.statistic < ours.shape[1] * theirs.shape[1] / 2
    return int(np.sum(significant & lower)), int(np.sum(significant & ~lower))


def wins(results: pd.DataFrame) -> pd.DataFrame:
    """Tables 3 and 4 and the appendix: AUL against each other model."""
    chosen = _chosen(results)
    errors = chosen.pivot(
        index=["criterion", "model", "size", "dataset"], columns="trial", values="test"
    ).sort_index()
    rivals = chosen[chosen.method != "AUL"].groupby("model", sort=False).method.first()
    rows = []
    for criterion in results.criterion.unique():
        for rival, method in rivals.items():
            row = {"Error": criterion.upper(), "AUL against": rival}
            slides = dict(
                zip(published.SIZES, published.WINS.get((criterion, method), ()), strict=False)
            )
            for size in results["size"].unique():
                ours, theirs = (errors.loc[criterion, m, size].to_numpy() for m in ("AUL", rival))
                row[f"n = {size}"] = "{}, {}".format(*count_wins(ours, theirs))
                row[f"Slides, {size}"] = "{}, {}".format(*slides[size]) if size in slides else "-"
                row[f"Lower mean, {size}"] = np.sum(ours.mean(1) < theirs.mean(1))
            rows.append(row)
    return pd.DataFrame(rows)


def mean_errors(results: pd.DataFrame) -> pd.DataFrame:
    """Each model's test errors, averaged over trials and data sets."""
    means = _chosen(results).pivot_table("test", ["size", "model"], "criterion", sort=False)
    table = means[results.criterion.unique()].map("{:.3f}".format).rename(columns=str.upper)
    return table.rename_axis(["n", "Model"]).reset_index()


def _chosen(results: pd.DataFrame) -> pd.DataFrame:
    """Each trial's best candidates. A model is a method, with its start if it has one."""
    chosen = results[results.chosen]
    starts = chosen.start.map(", {}".format).where(chosen.start.notna(), "")
    return chosen.assign(model=chosen.method + starts)


def error_by_rate(results: pd.DataFrame) -> pd.DataFrame:
    """Mean test errors, one column for each fixed r: UL is r = 0 and ML is r = 1."""
    rates = results.method.map({"UL": 0.0, "ML": 1.0}).fillna(results.rate)
    return results.assign(rate=rates)[results.method.isin(["UL", "AUL", "ML"])].pivot_table(
        index=["criterion", "size", "dataset"], columns="rate", values="test"
    )


def markdown(table: pd.DataFrame) -> str:
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
