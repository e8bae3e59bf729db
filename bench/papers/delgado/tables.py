"""The paper's tables, from the fold-by-fold results."""

import numpy as np
import pandas as pd
from scipy import stats

from .procedures import CELL
from .protocol import IN_TABLE_B7

LEVEL = 0.1


def cells_of(folds):
    """A row for each model and task."""
    cells = folds.groupby(CELL, sort=False).agg(
        mae_mode=("mae_mode", "mean"),
        mae_ord_map=("mae_ord_map", "mean"),
        p_ord_map=("p_ord_map", "first"),
        p_mode=("p_mode", "first"),
        warned=("warned", "any"),
    )
    return cells.reset_index()


def p_value(cells):
    """One cell of Tables B.4 to B.8."""
    (cell,) = cells.itertuples()
    mark = "!" if cell.warned else ""
    if cell.p_mode < LEVEL:
        return f"MAP {cell.p_mode:.6f}{mark}"
    return (f"{cell.p_ord_map:.6f}" if cell.p_ord_map < LEVEL else "-") + mark


def sign_test(cells):
    """One cell of Tables 1 to 3: significant / for Ord-MAP / for the mode, and the sign test."""
    wins, losses = int((cells.p_ord_map < LEVEL).sum()), int((cells.p_mode < LEVEL).sum())
    p = stats.binom.sf(wins - 1, wins + losses, 0.5)
    return f"{wins + losses}/{wins}/{losses} ({p:.6f})"


def crosstab(cells, rows, columns, entry):
    """`entry` of each group of cells, with rows and columns in the order of the run."""
    entries = {
        row: {column: entry(group) for column, group in of_row.groupby(columns, sort=False)}
        for row, of_row in cells.groupby(rows, sort=False)
    }
    return pd.DataFrame(entries).T


def paper_tables(folds):
    cells = cells_of(folds)
    links, forests, tuned = (group for _, group in cells.groupby("family", sort=False))
    flexible = links[links.variant == "flexible"]
    return {
        "Table 1": crosstab(flexible, "variant", "setting", sign_test),
        "Table 2": crosstab(links, "variant", "setting", sign_test),
        "Table 3, Procedure 3": crosstab(forests, "task", "family", sign_test),
        "Table 3, Procedure 4": crosstab(tuned, "variant", "setting", sign_test),
        "Table B.4": crosstab(flexible, "task", "setting", p_value),
        "Tables B.5 and B.6": crosstab(links, ["task", "variant"], "setting", p_value),
        f"Table B.7 (the paper has {', '.join(IN_TABLE_B7)})": crosstab(
            forests, "task", "setting", p_value
        ),
        "Table B.8": crosstab(tuned, "task", ["variant", "setting"], p_value),
        "Mean MAE, mode / Ord-MAP": crosstab(
            cells,
            "task",
            "family",
            lambda group: f"{group.mae_mode.mean():.3f} / {group.mae_ord_map.mean():.3f}",
        ),
    }


def against_r(folds, reference):
    """For each task, the logit model's fold-by-fold errors and likelihood against MASS::polr's."""
    both = folds.query("variant == 'flexible' and setting == 'logit'").merge(
        reference.query("link == 'logistic'").rename(columns={"dataset": "task"}),
        on=["task", "fold"],
        suffixes=("", "_r"),
    )
    ours = np.rint(both[["mae_mode", "mae_ord_map"]].mul(both.n_test, axis=0).to_numpy())
    both["gap"] = np.abs(ours - both[["abs_error_mode", "abs_error_median"]]).max(axis=1)
    both["lead"] = (both.log_likelihood - both.train_loglik).round(3)
    return both.groupby("task", sort=False).agg(
        folds_with_equal_errors=("gap", lambda gaps: (gaps == 0).sum()),
        largest_gap_in_error_sum=("gap", "max"),
        least_log_likelihood_lead=("lead", "min"),
        most_log_likelihood_lead=("lead", "max"),
    )
