"""The value of an array part-way through a loop of writes, without a copy for each of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..ops.indexing import Index


class Draft(np.lib.mixins.NDArrayOperatorsMixin):
    """``start``, after the first ``count`` of ``writes``.

    Rules only ask for its shape. Whoever needs its numbers, as a picture does, has them rebuilt.
    """

    __slots__ = ("count", "dtype", "ndim", "shape", "size", "start", "writes")

    def __init__(self, start: Any, writes: list[tuple[Index, Any]]) -> None:
        self.start, self.writes, self.count = start, writes, len(writes)
        self.shape, self.dtype = start.shape, start.dtype
        self.size, self.ndim = start.size, start.ndim

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        array = np.array(self.start)
        for index, value in self.writes[: self.count]:
            array[index] = value
        return np.asarray(array, dtype)

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **kwargs: Any) -> Any:
        arrays = [np.asarray(x) if type(x) is Draft else x for x in inputs]
        return getattr(ufunc, method)(*arrays, **kwargs)

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __len__(self) -> int:
        return len(self.start)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)
