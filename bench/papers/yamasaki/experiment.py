"""Training and testing the pieces of a protocol, each saved as soon as it is done."""

import hashlib
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from joblib import Parallel, delayed
from tqdm import tqdm

import ordmap_fast as om
from ordmap_fast.models._network_stack import NetworkStack
from ordmap_fast.models._network_training import CRITERIA, train
from ordmap_fast.torch import Likelihood, make_likelihood

from . import datasets
from .offsets import starting_offsets
from .protocol import Piece


def run(pieces: Sequence[Piece], data_folder: Path, store: Path, jobs: int) -> pd.DataFrame:
    """The rows of `run_piece` for all pieces. Those that `store` already holds are not rerun."""
    store.mkdir(parents=True, exist_ok=True)
    contents = {
        name: datasets.path_of(data_folder, name).read_bytes()
        for name in {piece.dataset for piece in pieces}
    }
    paths = {piece: store / _file_name(piece, contents[piece.dataset]) for piece in pieces}
    missing = [piece for piece in pieces if not paths[piece].exists()]
    finished = Parallel(jobs, return_as="generator_unordered", batch_size=1)(
        delayed(_run_and_save)(piece, data_folder, paths[piece]) for piece in missing
    )
    for _ in tqdm(finished, total=len(pieces), initial=len(pieces) - len(missing), unit="piece"):
        pass
    return pd.concat(map(pd.read_csv, paths.values()), ignore_index=True)


def run_piece(piece: Piece, data_folder: Path) -> pd.DataFrame:
    """One row for each trial, candidate and criterion; `chosen` marks a trial's best candidate."""
    features, classes = map(torch.from_numpy, datasets.load(data_folder, piece.dataset))
    members = list(product(piece.trials, piece.candidates))
    seeds = [datasets.trial_seed(piece.seed, piece.dataset, trial) for trial, _ in members]
    split_of = {seed: datasets.split(classes.numpy(), piece.size, seed) for seed in set(seeds)}
    splits = [split_of[seed] for seed in seeds]
    training, validation, test = (torch.from_numpy(np.stack(s)) for s in zip(*splits, strict=True))
    likelihoods = [
        _likelihood(piece, int(classes.max()) + 1, rate, seed)
        for (_, (rate, _)), seed in zip(members, seeds, strict=True)
    ]
    selections = train(
        NetworkStack(features.shape[1], likelihoods, seeds),
        features,
        classes,
        training,
        validation,
        seeds,
        criteria=list(CRITERIA),
        penalties=[penalty for _, (_, penalty) in members],
        epochs=piece.epochs,
    )

    records = []
    for m, (trial, (rate, penalty)) in enumerate(members):
        rivals = [other for other, (its_trial, _) in enumerate(members) if its_trial == trial]
        predicted = {}  # By epoch: criteria often choose the same one.
        for criterion, selection in selections.items():
            least, epoch = selection.errors[:, rivals].min(0), selection.errors[:, m].argmin()
            record = {
                "dataset": piece.dataset,
                "size": piece.size,
                "method": piece.method,
                "start": piece.start,
                "trial": trial,
                "rate": rate,
                "penalty": penalty,
                "criterion": criterion,
                "epoch": epoch,
                "validation": selection.errors[epoch, m],
                "chosen": m == rivals[least.argmin()],
            }
            # The curve against r needs AUL's losing candidates too.
            if record["chosen"] or piece.method == "AUL":
                if epoch not in predicted:
                    network = selection.networks.member(m)
                    predicted[epoch] = network.log_proba(features[test[m]][None])[0].astype(float)
                log_proba = predicted[epoch]
                record["test"] = CRITERIA[criterion](classes[test[m]].numpy(), log_proba).mean()
                if (piece.method, criterion) == ("ML", "nll"):
                    report = om.evaluate(None, log_proba, kind="logits")
                    record["ur"] = report.unimodality_rate
                    record["mud"] = report.mean_unimodality_deviation
            records.append(record)
    return pd.DataFrame(records)


def _likelihood(piece: Piece, n_classes: int, rate: float | None, seed: int) -> Likelihood:
    options: dict[str, Any] = {} if rate is None else {"mixture_rate": rate}
    if piece.start is not None:
        options["offsets"] = starting_offsets(piece.method, piece.start, n_classes, seed)
    return make_likelihood(piece.method.lower().rstrip("'"), n_classes, **options)


def _file_name(piece: Piece, data: bytes) -> str:
    """Any change to the settings or the data gives a new name, so that runs never mix."""
    digest = hashlib.sha256(repr(piece).encode() + data).hexdigest()[:16]
    return f"{datasets.FILES[piece.dataset]}-{piece.size}-{digest}.csv"


def _run_and_save(piece: Piece, data_folder: Path, path: Path) -> None:
    unfinished = path.with_suffix(".part")
    run_piece(piece, data_folder).to_csv(unfinished, index=False)
    unfinished.replace(path)
