"""The ledger of δ: every way in which a certificate can fail takes its share here."""

import math
from dataclasses import dataclass

WHOLE = 1_000_000  # shares are whole parts of this, so that they add up exactly
_SHAVE = 1 - 1e-12  # so that the float entries, summed in any order, stay within δ


@dataclass(frozen=True)
class Entry:
    id: str  # stable, such as network/top1/upper/theorem
    purpose: str  # the same in words, which may change
    delta: float


class Ledger:
    def __init__(self, delta: float) -> None:
        if not 0 < delta < 1:
            raise ValueError(f"delta must lie strictly between 0 and 1, not {delta}")
        self._delta = delta
        self._left = WHOLE
        self.entries: tuple[Entry, ...] = ()

    def spend(self, id: str, purpose: str, parts: int) -> float:
        """Take `parts` millionths of δ."""
        if not 0 < parts <= self._left:
            raise ValueError(f"{purpose} asks for {parts} parts of δ, and {self._left} are left")
        self._left -= parts
        self.entries += (Entry(id, purpose, self._delta * parts / WHOLE * _SHAVE),)
        return self.entries[-1].delta


def apportion(weights: list[float]) -> list[int]:
    """Return parts in proportion to `weights`, each at least 1, that sum to at most `WHOLE`."""
    total = math.fsum(weights)
    return [1 + math.floor((WHOLE - len(weights)) * weight / total) for weight in weights]
