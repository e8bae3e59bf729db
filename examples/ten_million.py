"""Decide and score the example's rows, repeated to ten million, and say how fast that went."""

import timeit
from functools import partial
from pathlib import Path

import numpy as np

import ordmap_fast as om

ROWS = 10_000_000

table = np.loadtxt(Path(__file__).with_name("anes96.csv"), delimiter=",", skiprows=1)
labels = np.resize(table[:, 2].astype(int), ROWS)
proba = np.resize(table[:, 3:], (ROWS, 7))

for function, arguments in [
    (om.ord_map, [proba]),
    (om.crps, [labels, proba]),
    (om.unimodality_deviation, [proba]),
]:
    call = partial(function, *arguments)
    result = call()
    speed = ROWS / min(timeit.repeat(call, number=1, repeat=3)) / 1e6
    print(f"{function.__name__:22}{speed:6,.0f} million rows/s   {result[:5].round(3)}")
