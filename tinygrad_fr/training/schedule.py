"""Which rows and which random numbers each step gets.

Both depend only on the seed and on how many steps the optimiser has taken. So every backend sees
the same ones, however it groups the steps, and a resumed run goes on as if it had never stopped.
"""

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
        self._streams: dict[tuple[int, int], Any] = {}
        self._latest: tuple[int, Any] = (-1, None)

    def ends_epoch(self, first: int, count: int) -> Any:
        return np.arange(first + 1, first + count + 1) % self.per_epoch == 0

    def shares(self, first: int, count: int) -> Any:
        """The fraction of its epoch's samples that each of these steps sees."""
        return (
            np.where(self.ends_epoch(first, count), self.last_batch_size, self.batch_size)
            / self.samples
        )

    def rows(self, first: int, count: int) -> Any:
        """A line of row numbers for each step. That of a short batch is filled up with zeros."""
        epoch, skipped = divmod(first, self.per_epoch)
        epochs = -(-(skipped + count) // self.per_epoch)
        if epochs == 1 and self._latest[0] == epoch:
            lines = self._latest[1]
        else:
            lines = self._orders(epoch, epochs).reshape(-1, self.batch_size)
            self._latest = epoch + epochs - 1, lines[-self.per_epoch :]
        return lines[skipped : skipped + count]

    def _orders(self, first_epoch: int, epochs: int) -> Any:
        orders = np.zeros((epochs, self.per_epoch * self.batch_size), np.int64)
        if self._shuffle:
            keys = self.uniform(
                -1, self.batch_size, first_epoch * self.per_epoch, epochs * self.per_epoch
            )
            orders[:, : self.samples] = keys.reshape(epochs, -1)[:, : self.samples].argsort()
        else:
            orders[:, : self.samples] = np.arange(self.samples)
        return orders

    def uniform(self, draw: int, size: int, first: int, count: int) -> Any:
        """For each of these steps, the ``size`` numbers in [0, 1) of its draw number ``draw``."""
        if (draw, size) not in self._streams:
            bits = np.random.PCG64([self._seed, draw + 1, size])
            self._streams[draw, size] = np.random.Generator(bits), 0
        generator, position = self._streams[draw, size]
        start = (self._earlier_steps + first) * size
        if start != position:
            generator.bit_generator.advance((start - position) % 2**128)
        self._streams[draw, size] = generator, start + count * size
        return generator.random(count * size)
