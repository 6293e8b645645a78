"""Timing functions beside each other."""

import time

import numpy as np


def in_turns(rounds, **functions):
    """Each function's time in each round. They take turns, so a noisy spell falls on all alike."""
    times = {name: [] for name in functions}
    for _ in range(1 + rounds):
        for name, function in functions.items():
            time.sleep(0.1)  # lets the other library's spinning threads fall asleep
            began = time.perf_counter()
            function()
            times[name].append(time.perf_counter() - began)
    return {name: np.array(taken[1:]) for name, taken in times.items()}  # the first warms up


def spread(values):
    return dict(zip(("least", "median", "most"), np.quantile(values, [0, 0.5, 1]), strict=True))
