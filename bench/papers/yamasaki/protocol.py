"""What is to be trained, cut into pieces that each make one batched model."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from ordmap_fast.models._network_training import EPOCHS, MIXTURE_RATES

from .datasets import FILES
from .offsets import N_OFFSETS, STARTS

# A prime marks the unimodality penalty, as on the slides.
METHODS = ("AUL", "ML", "UL", "CL", "POCL", "POUL", "ML'", "AUL'")
SURVEY_SIZE = 800
# Trials are trained round by round, so a run that is stopped has whole rounds of everything.
TRIALS_PER_ROUND = 10
# More networks than this in one model gain no speed, and lose more work to an interruption.
_MEMBERS_PER_PIECE = 40


@dataclass(frozen=True)
class Piece:
    dataset: str
    size: int
    method: str
    trials: range
    candidates: tuple[tuple[float | None, float], ...]
    """The pairs of mixture rate and penalty that the validation rows choose among."""
    epochs: int
    seed: int
    start: str | None = None
    """Where the offsets start, if the method has any."""


@dataclass(frozen=True)
class Protocol:
    """The defaults are the slides' full protocol. The penalties and starts are ours."""

    datasets: tuple[str, ...] = tuple(FILES)
    methods: tuple[str, ...] = METHODS
    sizes: tuple[int, ...] = (25, 50, 100, 200, 400, 800)
    trials: int = 100
    survey_trials: int = 100
    rates: tuple[float, ...] = MIXTURE_RATES
    penalties: tuple[float, ...] = (0.1, 1.0, 10.0, 100.0)
    starts: tuple[str, ...] = STARTS
    epochs: int = EPOCHS
    seed: int = 0

    def survey(self) -> list[Piece]:
        """The multinomial logits whose unimodality Tables 1 and 2 report."""
        return [
            piece
            for trials in _blocks(range(self.survey_trials), TRIALS_PER_ROUND)
            for piece in self._pieces("ML", SURVEY_SIZE, trials)
        ]

    def comparison(self) -> list[Piece]:
        return [
            piece
            for trials in _blocks(range(self.trials), TRIALS_PER_ROUND)
            for method, size in product(self.methods, self.sizes)
            for piece in self._pieces(method, size, trials)
        ]

    def _pieces(self, method: str, size: int, trials: range) -> Iterator[Piece]:
        rates = self.rates if method.startswith("AUL") else (None,)
        penalties = self.penalties if method.endswith("'") else (0.0,)
        candidates = tuple(product(rates, penalties))
        starts = self.starts if method in N_OFFSETS else (None,)
        blocks = _blocks(trials, max(_MEMBERS_PER_PIECE // len(candidates), 1))
        for start, dataset, block in product(starts, self.datasets, blocks):
            yield Piece(dataset, size, method, block, candidates, self.epochs, self.seed, start)


def _blocks(trials: range, length: int) -> list[range]:
    return [trials[first : first + length] for first in range(0, len(trials), length)]


QUICK = Protocol(
    datasets=("LEV", "SWD"),
    sizes=(25,),
    trials=3,
    survey_trials=2,
    rates=(0.2, 0.6),
    penalties=(1.0,),
    epochs=5,
)
