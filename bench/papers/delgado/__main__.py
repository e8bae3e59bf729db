"""Reproduce the tables and figures of Delgado (2025)."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from . import calibrated, figures, procedures, simulations, tables, tasks
from .protocol import PROTOCOLS

KEY = """\
Tables 1 to 3: significant tests / for Ord-MAP / for the mode (p-value of the sign test).
Tables B: p-value that the mode's MAE is greater; "MAP p": that it is less; "-": neither is below
0.1; "!": some fold's fit gave a ConvergenceWarning, and its predictions are kept."""


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m bench.papers.delgado", description=__doc__)
    parser.add_argument("data_folder", type=Path, help="holds datasets/, and maybe reference/")
    parser.add_argument(
        "--out", type=Path, default=Path("build/papers/delgado"), help="default: %(default)s"
    )
    parser.add_argument("--seed", type=int, default=0)
    size = parser.add_mutually_exclusive_group()
    for name, text in [("quick", "one task and tiny forests"), ("full", "the paper's forests")]:
        size.add_argument(f"--{name}", dest="size", action="store_const", const=name, help=text)
    options = parser.parse_args(arguments)

    protocol = PROTOCOLS[options.size or "cut"]
    try:
        loaded = [tasks.load(options.data_folder, name) for name in protocol.tasks]
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing")
    options.out.mkdir(parents=True, exist_ok=True)

    folds = procedures.run(loaded, protocol, options.seed)
    folds.to_csv(options.out / "folds.csv", index=False)
    for (family, variant), part in folds.groupby(["family", "variant"], sort=False):
        name = f"{family} {variant}".replace(" ", "-")
        figures.box_plots(part, f"{family}: {variant}").savefig(options.out / f"{name}.png")

    results = tables.paper_tables(folds)
    if (polr := options.data_folder / "reference" / "procedure1.csv").exists():
        results["The logit model against R's polr"] = tables.against_r(folds, pd.read_csv(polr))
    by_patient = {t.name: procedures.split_by_patient(t) for t in loaded if t.patients is not None}
    if by_patient:
        results["MAE of the logit model, split by patient"] = pd.DataFrame(by_patient).T.round(3)
        results["The ordinal forest on Parkinson's, calibrated"] = pd.concat(
            pd.DataFrame(calibrated.before_and_after(task, protocol, options.seed)).T.round(4)
            for task in loaded
            if task.name in by_patient
        )
    results["Figures 3 and 4: net wins, %"] = simulate(protocol, options.seed, options.out)

    sections = [f"{title}\n{table.to_string(na_rep='')}" for title, table in results.items()]
    text = "\n\n".join([KEY, *sections])
    (options.out / "tables.txt").write_text(text + "\n", encoding="utf-8")
    print(text)


def simulate(protocol, seed, output):
    """Draw Figures 3 to 6, and return the net wins of each true class over all the rows drawn."""
    rng, counts = np.random.default_rng(seed), simulations.CLASS_COUNTS
    wins = {k: simulations.net_wins(k, protocol.simulation_step, rng) for k in counts}
    figures.net_wins(wins).savefig(output / "net-wins.png")
    by_entropy = {k: simulations.gain_by_entropy(k, rng) for k in counts}
    figures.gain_by_entropy(by_entropy).savefig(output / "gain-by-entropy.png")
    pooled = {f"K={k}": w.mul(w.index, axis=0).sum() / sum(w.index) for k, w in wins.items()}
    return pd.DataFrame(pooled).T.round(1) + 0  # Adding 0 turns -0.0 into 0.0.


if __name__ == "__main__":
    main()
