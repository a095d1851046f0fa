"""Central finite differences, (f(x + h) − f(x − h)) / 2h, as a witness that knows no calculus.

A large h sees the curve bend and a small one sees rounding, so several are tried, and the
estimate comes from where two neighbouring sizes agree best.
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

_MOST_ELEMENTS = 100  # Larger arrays are checked along random directions.
_DIRECTIONS = 6
_RTOL = 1e-6
_USUAL_STEP = 1e-5


class Differences(NamedTuple):
    """Slopes along each element, or along each of a few random directions."""

    numeric: Any
    claimed: Any
    error: Any  # Of each numeric slope. NaN where the function could not be evaluated.
    bend: Any  # The slope on the right minus the slope on the left.
    by_element: bool

    @property
    def wrong(self) -> Any:
        return abs(self.numeric - self.claimed) > self.error + _RTOL * abs(self.numeric)

    @property
    def on_a_kink(self) -> bool:
        """Whether each wrong slope lies between those of the two sides."""
        return bool(np.all((abs(self.numeric - self.claimed) <= abs(self.bend))[self.wrong]))

    def relative_error(self, where: Any) -> float:
        """The largest relative gap. A slope lost in its own error counts as no gap."""
        size = np.maximum(np.maximum(abs(self.numeric), abs(self.claimed)), self.error / _RTOL)
        gaps = abs(self.numeric - self.claimed) / np.where(size == 0, 1, size)
        return float(np.max(gaps, initial=0, where=where))

    def blurred(self, size: float) -> Any:
        """The slopes too uncertain to prove anything, for a function whose value is ``size``."""
        sharp = self.error <= np.max(abs(self.claimed)) / 100 + 1e-9 * (1 + abs(size))
        return ~sharp & ~self.wrong


def differences(f: Callable[[Any], float], x: Any, gradient: Any, noise: float) -> Differences:
    """Measure the slopes that ``gradient`` claims for f at x. Rounding moves f by ``noise``."""
    x, here = np.asarray(x, np.float64), f(x)
    by_element = x.size <= _MOST_ELEMENTS
    rows = []
    for direction, scale in _elements(x) if by_element else _random_directions(x):
        claimed = float(np.vdot(gradient, direction))
        line = _Line(f, x, direction, here, noise)
        numeric, error, bend = line.slope(scale, claimed)
        rows.append((numeric, claimed, error, bend))
    numeric, claimed, error, bend = np.transpose(rows).reshape(
        4, *(x.shape if by_element else [-1])
    )
    return Differences(numeric, claimed, error, bend, by_element)


def _elements(x: Any) -> Iterator[tuple[Any, float]]:
    for direction, element in zip(np.eye(x.size), x.flat):
        yield direction.reshape(x.shape), abs(element) if 0 < abs(element) < np.inf else 1.0


def _random_directions(x: Any) -> Iterator[tuple[Any, float]]:
    """Unit vectors in which every element takes part equally, so that none can hide."""
    random = np.random.default_rng(0)
    scale = float(np.mean(abs(x)))
    for _ in range(_DIRECTIONS):
        signs = random.choice([-1.0, 1.0], x.shape)
        yield signs / math.sqrt(x.size), scale if 0 < scale < np.inf else 1.0


class _Line(NamedTuple):
    """f along one direction through x, where it is worth ``here``."""

    f: Callable[[Any], float]
    x: Any
    direction: Any
    here: float
    noise: float

    def slope(self, scale: float, claimed: float) -> tuple[float, float, float]:
        """The slope, its error and its bend. The search ends early if ``claimed`` is confirmed."""
        largest = math.ceil(math.log10(max(scale, 1))) - 2
        smallest = max(math.floor(math.log10(min(scale, 1))) - 8, -40)
        steps = [10.0**power for power in range(largest, smallest - 1, -1)]
        slopes, bends = {}, {}
        for h in sorted(steps, key=lambda h: abs(math.log(h / _USUAL_STEP))):
            left, right = (self.f(self.x + side * h * self.direction) for side in (-1, 1))
            slopes[h], bends[h] = (right - left) / (2 * h), (right - 2 * self.here + left) / h
            if abs(slopes[h] - claimed) < _RTOL * abs(claimed):
                return slopes[h], 0.0, bends[h]
        if not any(slopes.values()):  # Flat at every scale.
            return 0.0, self.noise / steps[0] if claimed else 0.0, bends[steps[-1]]
        errors = {
            h: 3 * (abs(slopes[h] - slopes[larger]) + self.noise / h)
            for larger, h in pairwise(steps)
        }
        best = min(errors, key=lambda h: errors[h] if errors[h] < math.inf else math.inf)
        return slopes[best], errors[best], bends[best]
