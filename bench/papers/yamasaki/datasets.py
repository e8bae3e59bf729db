"""The 21 data sets, under the slides' names, and their random splits."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

VALIDATION_SIZE = 100

FILES = {
    "SWD": "swd",
    "LEV": "lev",
    "ERA": "era",
    "CAR": "car",
    "WQR": "winequality-red",
    "AB5": "abalone-5",
    "AB10": "abalone-10",
    "BA5": "bank1-5",
    "BA10": "bank1-10",
    "BA5'": "bank2-5",
    "BA10'": "bank2-10",
    "CO5": "computer1-5",
    "CO10": "computer1-10",
    "CO5'": "computer2-5",
    "CO10'": "computer2-10",
    "CH5": "calhousing-5",
    "CH10": "calhousing-10",
    "CE5": "census1-5",
    "CE10": "census1-10",
    "CE5'": "census2-5",
    "CE10'": "census2-10",
}


def path_of(data_folder: Path, name: str) -> Path:
    return data_folder / "datasets" / f"{FILES[name]}.csv.gz"


def load(data_folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The predictors, which the files hold standardised, and the class indices."""
    frame = pd.read_csv(path_of(data_folder, name))
    return np.ascontiguousarray(frame.drop(columns="y"), np.float32), frame["y"].to_numpy() - 1


def trial_seed(seed: int, name: str, trial: int) -> int:
    """Shared by all methods, so that they are compared on the same splits."""
    return int(np.random.SeedSequence([seed, list(FILES).index(name), trial]).generate_state(1)[0])


def split(classes: np.ndarray, size: int, seed: int) -> list[np.ndarray]:
    """The training, validation and test rows, stratified as in the author's code of 2022."""
    if len(classes) <= size + VALIDATION_SIZE:
        raise ValueError(f"{size} training rows leave no test rows out of {len(classes)}")
    parts, rest = [], np.arange(len(classes))
    for count in (size, VALIDATION_SIZE):
        part, rest = train_test_split(
            rest, train_size=count, stratify=classes[rest], random_state=seed
        )
        parts.append(part)
    return [*parts, rest]
