"""The base of what takes an array's place without being a tensor: a symbol, or a formula."""

import math
from collections.abc import Iterator
from typing import Any

from ..core.operand import Operand
from ..ops.indexing import getitem
from ..promises.snapshots import frozen_index


class StandIn(Operand):
    __slots__ = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, index: Any) -> Any:
        return self._apply(getitem, (self,), {"index": frozen_index(index)})

    def __len__(self) -> int:
        return len(self._layout())

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))
