"""Constant factors: finding one, and reading it from the numbers of samples and of outputs."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np


class Factor(NamedTuple):
    """``value``, which is ±mᵃ × nᵇ × 2ᶜ for each (a, b, c) of ``powers``."""

    value: float
    powers: tuple[tuple[int, ...], ...] = ()
    is_round: bool = True  # False for a number that nobody would have typed.

    @property
    def complexity(self) -> float:
        """How much of a coincidence it would take. The simplest explanation is preferred."""
        parts = sum(map(abs, self.powers[0])) if self.powers else 4 if self.is_round else 8
        return parts + (self.value < 0) / 2


ONE = Factor(1.0, ((0, 0, 0),))


class Factors:
    """The factors that mean something for m ``samples`` and n ``outputs``."""

    def __init__(self, samples: int | None, outputs: int | None) -> None:
        self.samples, self.outputs = samples or 1, outputs or 1
        bases = (self.samples, self.outputs, 2)
        found: dict[float, list[tuple[int, ...]]] = {}
        for powers in product(*((0, 1, -1) if base > 1 else (0,) for base in bases)):
            above = math.prod(base for base, power in zip(bases, powers) if power > 0)
            below = math.prod(base for base, power in zip(bases, powers) if power < 0)
            found.setdefault(above / below, []).append(powers)
        self.known = {value: _simplest(ways) for value, ways in found.items()}

    def fit(self, numbers: Any, predicted: Any, fits: Callable[[float], bool]) -> Factor | None:
        """The k for which ``numbers`` = k × ``predicted``, if ``fits(k)`` confirms it."""
        peak = np.max(abs(predicted), initial=0)
        if not 0 < peak < np.inf:
            return None
        direction = predicted / peak  # So that the squares of tiny gradients do not underflow.
        ratio = float(np.vdot(numbers, direction) / np.vdot(direction, direction) / peak)
        if not 0 < abs(ratio) < np.inf or not fits(ratio):
            return None
        # It may be a meaningful or a round number, as far as the digits given can tell.
        nearest = min(self.known, key=lambda value: abs(math.log(value / abs(ratio))))
        if fits(value := math.copysign(nearest, ratio)):
            return Factor(value, self.known[nearest])
        for value in (float(f"{ratio:.2g}"), 1 / float(f"{1 / ratio:.2g}")):
            if fits(value):
                return Factor(value)
        return Factor(ratio, is_round=False)


def _simplest(ways: list[tuple[int, ...]]) -> tuple[tuple[int, ...], ...]:
    fewest = min(np.count_nonzero(powers) for powers in ways)
    return tuple(sorted((way for way in ways if np.count_nonzero(way) == fewest), reverse=True))
