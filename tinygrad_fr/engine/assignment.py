"""Indexing, item assignment and the in-place operators of a tensor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..ops import elementwise, products
from ..ops.indexing import Index, getitem, setitem
from ..ops.op import Op, Operand
from .arraylike import ArrayLike, plain
from .conversion import as_operand, dtype_of
from .mode import mode
from .node import Leaf, Node
from .recording import compute, record, source_of
from .storage import Stored
from .views import view_of

# From this size on, a tensor that is being filled in is not copied for each element.
_LARGE = 1024

_BASIC = frozenset({int, slice, type(None), type(...)})


def frozen_index(index: Any) -> Index:
    """The index as a tuple, with its own copy of any array or list in it."""
    parts = index if type(index) is tuple else (index,)
    if _BASIC.issuperset(map(type, parts)):
        return parts
    return tuple(_frozen_part(plain(part)) for part in parts)


def _frozen_part(part: Any) -> Any:
    if isinstance(part, np.integer):
        return int(part)
    if type(part) in _BASIC or isinstance(part, Operand):
        return part
    array = np.array(part)
    return array.astype(np.intp) if array.size == 0 and array.dtype.kind == "f" else array


def _in_place(op: Op) -> Callable[[Assignable, Any], Any]:
    def method(self: Assignable, other: Any) -> Any:
        base = self._base()
        if base is not None:
            self[...] = op(self._view.replay(base), other)
            return self
        result = op(self, other)
        if isinstance(self._node.value, np.generic) and not (self.is_leaf and self.requires_grad):
            return result  # As in NumPy, where x.sum() and x[0] are numbers, not arrays.
        if result.shape != self.shape:
            raise ValueError(
                f"An in-place {op.name} cannot turn shape {self.shape} into {result.shape}. "
                "Write t = t + x in place of t += x."
            )
        if result.dtype != self.dtype:
            self._refuse_rounding(result.dtype)
            result = result.astype(self.dtype)
        self._become(result._node)
        return self

    return method


class Assignable(Stored, ArrayLike):
    __slots__ = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return self._node.value.shape  # type: ignore[no-any-return]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._node.value.dtype  # type: ignore[no-any-return]

    def _result(self, node: Node) -> Any:
        raise NotImplementedError

    def _base(self) -> Assignable | None:
        return None if self._view is None else self._view.base()

    def __getitem__(self, index: Any) -> Any:
        parts = index if type(index) is tuple else (index,)
        basic = _BASIC.issuperset(map(type, parts))
        params = {"index": parts if basic else frozen_index(parts)}
        node, buffer = self._node, self._buffer
        if buffer is not None and buffer.size >= _LARGE and not node.logits:
            whole, part = buffer, buffer[params["index"]].copy()  # The rule needs only the shape.
        else:
            whole = self._current().value
            part = whole[parts] if basic else getitem(whole, **params)
        result = self._result(record(getitem, (node,), (whole,), params, part))
        if part.ndim and (basic or _BASIC.issuperset(map(type, params["index"]))):
            result._view = view_of(self, getitem, params)
        return result

    def __setitem__(self, index: Any, value: Any) -> None:
        index = frozen_index(index)
        base = self._base()
        if base is not None:
            if base.ndim:
                base[self._view.index_in_base(base.shape, index)] = value
            else:
                base[...] = value
            self._become(self._view.replay(base)._node, through_view=True)
            return
        source, written = source_of(_without_leading_ones(value, self._plain(), index))
        self._refuse_leaf_write()
        if source is not None and source.tracked and mode.recording:
            self._refuse_rounding(dtype_of(written))
        params = {"index": index}
        large = self._node.value.size >= _LARGE
        if large and not any(isinstance(x, Operand) for x in (self._node.value, written, *index)):
            before = after = self._writable()  # The rules need only the shape.
            after[index] = written
        else:
            before = self._current().value
            after = compute(setitem, [before, written], params)
        self._become(record(setitem, (self._node, source), (before, written), params, after))

    def _become(self, node: Node, through_view: bool = False) -> None:
        """Take the result of a write: as new history if it was recorded, else as a new value."""
        if node.tracked:
            if not through_view:
                self._refuse_leaf_write()
            node.name, node.retains = self._node.name, self._node.retains and not self.is_leaf
            self._node = node
        elif self._node.depth and not self._node.tracked:
            self._node = Leaf(node.value, name=self.name)
        else:
            self._node.update(node.value)
        if self._buffer is not None and self._buffer is not node.value:
            self._refresh_loan()

    def _refuse_leaf_write(self) -> None:
        if mode.recording and type(self._node) is Leaf and self._node.tracked:
            raise RuntimeError(
                "A leaf that requires a gradient cannot be changed in place while operations are "
                "recorded. Write to its .data, write under tg.no_grad(), or work on a .copy()."
            )

    def _refuse_rounding(self, dtype: np.dtype[Any]) -> None:
        if not np.can_cast(dtype, self.dtype, "same_kind"):
            raise TypeError(
                f"Writing {dtype} values into a tensor of {self.dtype} would round them. "
                "Create it from floats, or use .astype(float)."
            )

    __iadd__, __isub__ = _in_place(elementwise.add), _in_place(elementwise.subtract)
    __imul__, __itruediv__ = _in_place(elementwise.multiply), _in_place(elementwise.divide)
    __ipow__, __imatmul__ = _in_place(elementwise.power), _in_place(products.matmul)
    __imod__, __ifloordiv__ = _in_place(elementwise.remainder), _in_place(elementwise.floor_divide)


def _without_leading_ones(value: Any, whole: Any, index: Index) -> Any:
    """NumPy lets a (1, 3) be written to a (3,), which is not something broadcasting can undo."""
    if isinstance(value, (int, float)):
        return value
    value = as_operand(value)
    if value.ndim and value.shape[0] == 1:
        extra = value.ndim - getitem(whole, index=index).ndim
        if extra > 0:
            return value.reshape(value.shape[extra:])
    return value
