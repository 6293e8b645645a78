"""Checks on ingredients, upward rounding, and bisection."""

import math
from collections.abc import Callable

# Far above the float64 error of any formula here, and far below any digit that is reported.
_MARGIN = 1e-12


def round_up(bound: float) -> float:
    """Move a computed bound on a risk past its rounding error, and cap it at 1."""
    if math.isnan(bound):
        raise ValueError("the bound is NaN")
    return min(1.0, float(bound) + _MARGIN)


def largest_risk(is_ruled_out: Callable[[float], bool], low: float = 0.0) -> float:
    """The largest risk in [low, 1] that is not ruled out, by bisection and rounded upward."""
    high = 1.0  # never below the answer
    for _ in range(60):
        middle = (low + high) / 2
        if is_ruled_out(middle):
            high = middle
        else:
            low = middle
    return round_up(high)


def check_risk(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must lie in [0, 1], not {value}")


def check_non_negative(name: str, value: float) -> None:
    if not value >= 0:
        raise ValueError(f"{name} must be at least 0, not {value}")


def check_positive(name: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {value}")


def log_inverse(delta: float) -> float:
    """ln(1/δ)."""
    if not 0 < delta < 1:
        raise ValueError(f"delta must lie strictly between 0 and 1, not {delta}")
    return -math.log(delta)
