"""Lays out a Step's temporary arrays and constants, in one buffer for each dtype."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from ..program import Shape
from ..state import aligned_zeros
from .statements import Region, View, row_major


def row_length(length: int) -> int:
    """Padded to whole cache lines."""
    return -(-length // 16) * 16


class Workspace:
    def __init__(self) -> None:
        self._used: Counter[np.dtype[Any]] = Counter()
        self.constants: dict[Region, tuple[View, Any]] = {}

    def allocate(self, shape: Shape, dtype: Any, inner: int | None = None) -> View:
        """Room for an array: row-major, or with the axis ``inner`` contiguous and padded."""
        dtype = np.dtype(dtype)
        if inner is None:
            strides, size = row_major(shape), int(np.prod(shape))
        else:
            row = row_length(shape[inner])
            if row * dtype.itemsize % 1024 == 0:
                row += 16  # Rows a multiple of 1 kB apart would compete for the same cache sets.
            others = shape[:inner] + shape[inner + 1 :]
            outer = tuple(row * stride for stride in row_major(others))
            strides, size = (*outer[:inner], 1, *outer[inner:]), row * int(np.prod(others))
        region = Region(f"work_{dtype}", self._used[dtype], dtype, 0, inner is not None, True)
        self._used[dtype] += row_length(size)
        return View(region, shape, strides)

    def constant(self, array: Any, inner: int | None = None) -> View:
        view = self.allocate(array.shape, array.dtype, inner)
        self.constants[view.region] = view, array
        return view

    def contents(self, view: View) -> Any:
        """The elements that a view of a constant shows."""
        whole, array = self.constants[view.region]
        memory = np.zeros(int(1 + np.dot(np.subtract(whole.shape, 1), whole.strides)), array.dtype)
        _through(whole, memory)[...] = array
        return _through(view, memory)

    def buffers(self) -> dict[str, Any]:
        buffers = {
            f"work_{dtype}": aligned_zeros(size, dtype) for dtype, size in self._used.items()
        }
        for view, array in self.constants.values():
            _through(view, buffers[view.region.pointer][view.region.offset :])[...] = array
        return buffers


def _through(view: View, memory: Any) -> Any:
    in_bytes = [stride * memory.itemsize for stride in view.strides]
    return np.lib.stride_tricks.as_strided(memory, view.shape, in_bytes)
