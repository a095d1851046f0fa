"""The buffers that hold something new for each step of a burst: its rows, its noise, its loss."""

from typing import Any

import numpy as np

from ..jit.state import aligned_zeros
from .data import Data
from .schedule import Schedule

_MOST_ELEMENTS = 2**18  # How many row numbers and random numbers are prepared at a time.
_LONGEST_BURST = 2**16


class Streams:
    """``noise`` says, for each stream of random numbers, which draw it is and of how many."""

    def __init__(self, schedule: Schedule, data: Data, noise: dict[str, tuple[int, int]]) -> None:
        self.schedule, self.noise = schedule, noise
        self.batches: dict[str, int] = {}
        if schedule.per_epoch > 1:
            self.batches = {"rows": schedule.batch_size, "last_rows": schedule.last_batch_size}
        widths = {name: size for name, (_, size) in noise.items()}
        per_step = sum(widths.values()) + sum(self.batches.values())
        self.capacity = min(_LONGEST_BURST, max(1, _MOST_ELEMENTS // max(per_step, 1)))

        widths |= dict.fromkeys(("loss", "validation", "squared_norm", "share", "carried"), 1)
        self.buffers: dict[str, Any] = {
            **{name: aligned_zeros(self.capacity * n, np.float64) for name, n in widths.items()},
            **{
                name: aligned_zeros(self.capacity * n, np.int64) for name, n in self.batches.items()
            },
            "ends_epoch": np.ones(self.capacity, bool),
            "X": data.X.ravel(),
            "y": data.y.ravel(),
        }

    def fill(self, first: int, steps: int) -> None:
        buffers, schedule = self.buffers, self.schedule
        for name, (draw, size) in self.noise.items():
            buffers[name][: steps * size] = schedule.uniform(draw, size, first, steps)
        if not self.batches:
            buffers["share"][:steps] = 1
            return
        rows = schedule.rows(first, steps)
        for name, size in self.batches.items():
            buffers[name][: steps * size] = rows[:, :size].ravel()
        buffers["ends_epoch"][:steps] = schedule.ends_epoch(first, steps)
        buffers["carried"][:steps] = ~schedule.ends_epoch(first - 1, steps)
        buffers["share"][:steps] = schedule.shares(first, steps)
