"""Which rows and which random numbers each step gets.

Both depend only on the seed and on how many steps the optimiser has taken. So every backend sees
the same ones, however it groups the steps, and a resumed run goes on as if it had never stopped.
"""

import math
from functools import partial
from typing import Any

import numpy as np


class Schedule:
    """Steps count from 0 in this run, which begins after ``earlier_steps`` of the optimiser."""

    def __init__(
        self, samples: int, batch_size: int, shuffle: bool, seed: int, earlier_steps: int
    ) -> None:
        self.samples = samples
        self.batch_size = min(batch_size, samples)
        self.per_epoch = -(-samples // self.batch_size)
        self.last_batch_size = samples - (self.per_epoch - 1) * self.batch_size
        self._shuffle = shuffle
        self._seed = seed
        self._earlier_steps = earlier_steps
        self._streams: dict[tuple[int, ...], Any] = {}
        self._lines: tuple[int, Any] = 0, ()  # The latest rows, and the step that they start at.

    def ends_epoch(self, first: int, count: int) -> Any:
        return np.arange(first + 1, first + count + 1) % self.per_epoch == 0

    def continues(self, first: int, count: int) -> Any:
        return ~self.ends_epoch(first, count)

    def rows(self, size: int, first: int, count: int) -> Any:
        """A line of ``size`` row numbers for each step. A short batch is filled up with zeros."""
        start, lines = self._lines
        if not start <= first <= start + len(lines) - count:
            epoch, skipped = divmod(first, self.per_epoch)
            lines = self._orders(epoch, -(-(skipped + count) // self.per_epoch))
            start, lines = self._lines = first - skipped, lines.reshape(-1, self.batch_size)
        return lines[first - start : first - start + count, :size]

    def _orders(self, first_epoch: int, epochs: int) -> Any:
        steps = self.per_epoch
        orders = np.zeros((epochs, steps * self.batch_size), np.int64)
        if self._shuffle:
            keys = self.uniform((0, self.batch_size), first_epoch * steps, epochs * steps)
            orders[:, : self.samples] = keys.reshape(epochs, -1)[:, : self.samples].argsort()
        else:
            orders[:, : self.samples] = np.arange(self.samples)
        return orders

    def uniform(self, key: tuple[int, ...], first: int, count: int) -> Any:
        """For each of these steps, ``key[1]`` numbers in [0, 1). Each key has its own."""
        if key not in self._streams:
            self._streams[key] = np.random.Generator(np.random.PCG64([self._seed, *key])), 0
        generator, position = self._streams[key]
        start = (self._earlier_steps + first) * key[1]
        if start != position:
            generator.bit_generator.advance((start - position) % 2**128)
        self._streams[key] = generator, start + count * key[1]
        return generator.random((count, key[1]))


class Draws:
    """Stands in for a random generator during one step. Its numbers come through ``feed``."""

    def __init__(self, schedule: Schedule, feed: Any, validating: bool) -> None:
        self.schedule, self.feed, self.validating, self.draws = schedule, feed, validating, 0

    def random(self, shape: tuple[int, ...]) -> Any:
        self.draws += 1
        key = self.draws, math.prod(shape), *[1] * self.validating
        name, stream = "_".join(map(str, ("noise", *key))), partial(self.schedule.uniform, key)
        return self.feed.stream(name, lambda first, n: stream(first, n).reshape(n, *shape))
