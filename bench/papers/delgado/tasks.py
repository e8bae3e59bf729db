"""The paper's ten tasks, with its folds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from .folds import paper_folds

PARKINSONS_CUTS = {
    "motor_6": [10, 15, 20, 25, 30],
    "motor_5": [13, 18, 24, 29],
    "motor_4": [15, 20, 30],
    "total_6": [20, 25, 30, 35, 45],
    "total_5": [20, 25, 30, 40],
    "total_4": [22, 30, 40],
}
NAMES = ["wvs", "wine", "hearth", *(f"parkinsons_{name}" for name in PARKINSONS_CUTS), "ces11"]


@dataclass(frozen=True)
class Task:
    """`predictors` holds every column that does not give the class away."""

    name: str
    predictors: pd.DataFrame
    y: np.ndarray
    folds: np.ndarray
    # Columns that the cumulative link models and the tuned forests do without.
    not_in_links: tuple[str, ...] = ()
    not_in_tuned: tuple[str, ...] = ()
    patients: np.ndarray | None = None

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    def dummies(self) -> np.ndarray:
        """R's design matrix: a column for each level but the first."""
        kept = self.predictors.drop(columns=list(self.not_in_links))
        return pd.get_dummies(kept, drop_first=True).to_numpy(float)

    def codes(self, without: tuple[str, ...] = ()) -> np.ndarray:
        """One column for each predictor, so that a forest draws among the same ones as in R."""
        kept = self.predictors.drop(columns=list(without))
        coded = {name: kept[name].cat.codes for name in kept.select_dtypes("category")}
        return kept.assign(**coded).to_numpy(np.float32)


def load(data_folder: Path, name: str) -> Task:
    source, _, variant = name.partition("_")
    table = pd.read_csv(data_folder / "datasets" / f"{source}.csv")
    folds = paper_folds(len(table))
    match source:
        case "wvs":
            y = _indices(table.pop("poverty"), ["Too Little", "About Right", "Too Much"])
            return Task(name, _factors(table), y, folds)
        case "wine":
            y = _indices(table.pop("rating"), [1, 2, 3, 4, 5])
            del table["response"]  # The rating is this column cut at 20, 40, 60 and 80.
            unused = ("bottle", "judge")
            return Task(name, _factors(table), y, folds, unused, unused)
        case "hearth":
            y = _indices(table.pop("Class"), [1, 2, 3, 4, 5])
            return Task(name, _factors(table, "chest_pain", "restecg"), y, folds)
        case "ces11":
            y = _indices(table.pop("importance"), ["not", "notvery", "somewhat", "very"])
            unused = ("population",)
            return Task(name, _factors(table.drop(columns="id")), y, folds, unused, unused)
        case _:
            y = np.digitize(table[f"{variant.split('_')[0]}_UPDRS"], PARKINSONS_CUTS[variant])
            patients = table.pop("subject#").to_numpy()
            table = table.drop(columns=["motor_UPDRS", "total_UPDRS"])
            return Task(name, table, y, folds, (), ("age", "sex", "test_time"), patients)


def _indices(labels: pd.Series, classes: list) -> np.ndarray:
    return np.array([classes.index(label) for label in labels])


def _factors(table: pd.DataFrame, *numbered: str) -> pd.DataFrame:
    """Text columns and `numbered` as categories in R's order: symmetric2 depends on the first."""
    names = [*table.select_dtypes(exclude="number"), *numbered]
    levels = {n: sorted(table[n].unique(), key=lambda level: str(level).lower()) for n in names}
    return table.astype({name: pd.CategoricalDtype(levels[name]) for name in names})
