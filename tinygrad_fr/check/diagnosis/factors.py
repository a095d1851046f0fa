"""Constant factors: finding one, and reading it from the numbers of samples and of outputs."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ...text.language import AND
from .. import wording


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
        return self.named(ratio, fits)

    def named(self, ratio: float, fits: Callable[[float], bool]) -> Factor:
        """The meaningful or round number that ``ratio`` is, as far as ``fits`` can tell."""
        nearest = min(self.known, key=lambda value: abs(math.log(value / abs(ratio))))
        if fits(value := math.copysign(nearest, ratio)):
            return Factor(value, self.known[nearest])
        for value in (float(f"{ratio:.2g}"), 1 / float(f"{1 / ratio:.2g}")):
            if fits(value):
                return Factor(value)
        return Factor(ratio, is_round=False)

    def describe(self, factor: Factor, squared_cost: bool, lang: str) -> str:
        """What the factor is, and the slip that it points to."""
        size = abs(factor.value)
        inverse = 1 / size
        is_fraction = size < 1 and math.isclose(inverse, round(inverse))
        number = f"1/{inverse:.0f}" if is_fraction else f"{size:.6g}"
        sentences = [wording.FACTOR(lang, factor="−" * (factor.value < 0) + number)]
        if factor.value < 0:
            sentences.append(wording.ALSO_SIGN(lang))
        meanings = [
            AND(lang).join(
                phrases[power < 0](lang, m=self.samples, n=self.outputs)
                for phrases, power in zip(wording.FACTOR_PARTS, powers)
                if power
            )
            for powers in factor.powers
        ]
        if meanings:
            sentences.append(wording.IT_LOOKS_AS_IF(lang, slip=wording.OR(lang).join(meanings)))
        if squared_cost and {(0, 1, 0), (1, 1, 0)} & set(factor.powers):
            sentences.append(wording.COURSE_SLIP(lang))
        elif squared_cost and self.outputs == 1 and (1, 0, 0) in factor.powers:
            sentences.append(wording.COURSE_SLIP_ON_SAMPLES(lang))
        return " ".join(sentences)


def _simplest(ways: list[tuple[int, ...]]) -> tuple[tuple[int, ...], ...]:
    fewest = min(np.count_nonzero(powers) for powers in ways)
    return tuple(sorted((way for way in ways if np.count_nonzero(way) == fewest), reverse=True))
