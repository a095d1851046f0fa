"""Central finite differences, (f(x + h) − f(x − h)) / 2h, as a witness that knows no calculus.

A large h sees the curve bend and a small one sees rounding, so several are tried, and the
estimate comes from where two neighbouring sizes agree best.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

_MOST_ELEMENTS = 100  # Larger arrays are checked along random directions.
_DIRECTIONS = 6
RTOL = 1e-6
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
        return abs(self.numeric - self.claimed) > self.error + RTOL * abs(self.numeric)

    @property
    def on_a_kink(self) -> bool:
        """Whether each wrong slope lies between those of the two sides."""
        return bool(np.all((abs(self.numeric - self.claimed) <= abs(self.bend))[self.wrong]))

    def blurred(self, size: float) -> Any:
        """The slopes too uncertain to prove anything, for a function whose value is ``size``."""
        sharp = self.error <= np.max(abs(self.claimed)) / 100 + 1e-9 * (1 + abs(size))
        return ~sharp & ~self.wrong


def differences(f: Callable[[Any], float], x: Any, gradient: Any, noise: float) -> Differences:
    """Measure the slopes that ``gradient`` claims for f at x. Rounding moves f by ``noise``."""
    x, here = np.asarray(x, np.float64), f(x)

    def along(direction: Any, scale: float) -> tuple[float, ...]:
        """The search over step sizes ends early if the claimed slope is confirmed."""
        claimed, scale = float(np.vdot(gradient, direction)), scale if 0 < scale < np.inf else 1.0
        largest = math.ceil(math.log10(max(scale, 1))) - 2
        smallest = max(math.floor(math.log10(min(scale, 1))) - 8, -40)
        steps = [10.0**power for power in range(largest, smallest - 1, -1)]
        slopes, bends = {}, {}
        for h in sorted(steps, key=lambda h: abs(math.log(h / _USUAL_STEP))):
            left, right = (f(x + side * h * direction) for side in (-1, 1))
            slopes[h], bends[h] = (right - left) / (2 * h), (right - 2 * here + left) / h
            if abs(slopes[h] - claimed) < RTOL * abs(claimed):
                return slopes[h], claimed, 0.0, bends[h]
        if not any(slopes.values()):  # Flat at every scale.
            return 0.0, claimed, noise / steps[0] if claimed else 0.0, bends[steps[-1]]
        errors = {h: 3 * (abs(slopes[h] - slopes[big]) + noise / h) for big, h in pairwise(steps)}
        best = min(errors, key=lambda h: errors[h] if errors[h] < math.inf else math.inf)
        return slopes[best], claimed, errors[best], bends[best]

    if x.size <= _MOST_ELEMENTS:
        rows = list(map(along, np.eye(x.size).reshape(-1, *x.shape), abs(x).flat))
        return Differences._make([*np.transpose(rows).reshape(4, *x.shape), True])
    # Unit vectors in which every element takes part equally, so that none can hide.
    random = np.random.default_rng(0)
    signs = (random.choice([-1.0, 1.0], x.shape) for _ in range(_DIRECTIONS))
    rows = [along(each / math.sqrt(x.size), float(np.mean(abs(x)))) for each in signs]
    return Differences._make([*np.transpose(rows), False])
