"""``Tensor``: a NumPy array that remembers how it was computed."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ops import shapes
from ..ops.op import Op, Params
from .arraylike import plain
from .assignment import Assignable
from .backward import backward
from .conversion import as_operand
from .mode import no_grad, set_recording
from .node import Leaf, Node
from .recording import LostLeaf, compute, gather, record
from .variable import Variable
from .views import view_of

_VIEWS = (shapes.reshape, shapes.transpose, shapes.broadcast_to)


class Tensor(Assignable):
    """An array that behaves as in NumPy, and records what is done with it.

    The data is copied. It stays float32 if it is, and integers that require a gradient become
    float64.

    >>> w = tg.Tensor([1.0, 2.0], requires_grad=True)
    >>> np.sum(w * w).backward()
    >>> w.grad
    array([2., 4.])
    """

    __slots__ = ()
    _rank = 2

    def __init__(
        self, data: Any, requires_grad: bool = False, name: str | None = None, *, dtype: Any = None
    ) -> None:
        self._node = Leaf(_own_array(data, dtype, requires_grad), bool(requires_grad))
        self._buffer = self._loan = self._view = None
        self.name = name

    def _result(self, node: Node) -> Tensor:
        return Tensor._of(node)

    def _apply(self, op: Op, operands: Sequence[Any], params: Params) -> Any:
        if not op.rules:
            return op(
                *[plain(x if type(x) in (float, int) else as_operand(x)) for x in operands],
                **params,
            )
        inputs, values = gather(operands)
        result = Tensor._of(record(op, inputs, values, params, compute(op, values, params)))
        if op in _VIEWS and isinstance(operands[0], Tensor):
            result._view = view_of(operands[0], op, params, op is not shapes.broadcast_to)
        return result

    @property
    def size(self) -> int:
        return self._node.value.size  # type: ignore[no-any-return]

    @property
    def data(self) -> Any:
        """The values, as an ndarray. Writing to it changes the tensor, but no recorded graph."""
        if self._base() is None:
            return self._lend()
        snapshot = np.array(self._plain())
        snapshot.flags.writeable = False  # A write could not reach the tensor this is a slice of.
        return snapshot

    @data.setter
    def data(self, data: Any) -> None:
        if data is not None and data is self._lent():  # As in ``w.data -= step``.
            self._node.update(self._node.value)
            return
        data = plain(data)
        is_float_array = isinstance(data, np.ndarray) and data.dtype.kind == "f"
        keep_dtype = self.dtype.kind == "f" and not is_float_array
        value = _own_array(data, self.dtype if keep_dtype else None, self.requires_grad)
        self._require_own_shape(value, "data")
        if self._base() is None:
            self._assign(value)
        else:
            with no_grad():
                self[...] = value

    def numpy(self) -> Any:
        """The same array as ``.data``."""
        return self.data

    def tolist(self) -> Any:
        return self._plain().tolist()

    def item(self) -> Any:
        if self.size != 1:
            raise ValueError(
                f"Only a single number can be read this way, but this tensor has shape "
                f"{self.shape}. Use .data for the array."
            )
        return self._plain().item()

    @property
    def grad(self) -> Any:
        """The gradient as an ndarray, or None before the first ``backward()``."""
        node = self._node
        if node.grad is None and (type(node) is LostLeaf or (node.tracked and not node.retains)):
            raise RuntimeError(
                "This tensor has no .grad: it is the result of an operation, not a leaf. If it "
                "came from an update like w = w - lr * w.grad, write w.data -= lr * w.grad. "
                "To see the gradient of an intermediate result, call .retain_grad() on it first."
            )
        return node.grad

    @grad.setter
    def grad(self, grad: Any) -> None:
        if grad is not None and grad is not self._node.grad:
            grad = _own_array(plain(grad), self.dtype, False)
            grad = grad if grad.ndim else np.full(self.shape, grad)
            self._require_own_shape(grad, "grad")
        self._node.grad = grad

    def _require_own_shape(self, array: Any, attribute: str) -> None:
        if array.shape != self.shape:
            raise ValueError(
                f"The new .{attribute} has shape {array.shape}, but the tensor has shape "
                f"{self.shape}."
            )

    @Variable.requires_grad.setter  # type: ignore[attr-defined,untyped-decorator]
    def requires_grad(self, tracked: bool) -> None:
        if tracked and self.dtype.kind != "f":
            self._assign(self._plain().astype(np.float64))
        if tracked and not self._node.tracked:
            self._view = None  # From now on it is a parameter of its own.
        Variable.requires_grad.fset(self, tracked)  # type: ignore[attr-defined]

    def requires_grad_(self, tracked: bool = True) -> Tensor:
        self.requires_grad = tracked
        return self

    def detach(self) -> Tensor:
        return Tensor._of(super().detach()._node)

    def retain_grad(self) -> Tensor:
        """Have ``backward()`` fill in ``.grad`` here too, though this is not a leaf."""
        if not self.is_leaf:
            self._node.retains = True
        return self

    def backward(self, gradient: Any = None) -> None:
        """Add the gradient of this number to the ``.grad`` of each leaf it depends on.

        For a tensor of several elements, ``gradient`` gives the blame to start from.
        """
        backward(self._node, gradient)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        self._refuse_silent_cut()
        return np.array(self._plain() if copy else self.data, dtype, copy=copy)

    def __index__(self) -> int:
        return operator.index(self._plain())

    def __contains__(self, item: Any) -> bool:
        return bool(np.any(self == item))

    def __repr__(self) -> str:
        prefix = f"{type(self).__name__}("
        value = self._plain()
        is_array = isinstance(value, (np.ndarray, np.generic))
        parts = [np.array2string(value, separator=", ", prefix=prefix) if is_array else repr(value)]
        if self.dtype not in (np.float64, np.int64, np.bool_):
            parts.append(f"dtype={self.dtype}")
        if self.requires_grad:
            parts.append("requires_grad=True")
        if self.name is not None:
            parts.append(f"name={self.name!r}")
        return f"{prefix}{', '.join(parts)})"


def _own_array(data: Any, dtype: Any, tracked: bool) -> Any:
    with set_recording(True):
        data = as_operand(data)
    if isinstance(data, Variable) and data.requires_grad:
        raise TypeError(
            "tensor() makes a new leaf, which would drop the gradient of what it was given. Use "
            "np.stack(...) or .copy() to keep the gradient, or .detach() to drop it on purpose."
        )
    array = np.array(plain(data), dtype)
    if array.dtype.kind not in "fiub" or array.itemsize > 8:
        raise TypeError(f"A tensor holds real numbers of at most 64 bits, not {array.dtype}.")
    if array.dtype == np.float16:
        return array.astype(np.float32)
    if tracked and array.dtype.kind != "f":
        return array.astype(np.float64)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def tensor(
    data: Any, requires_grad: bool = False, name: str | None = None, *, dtype: Any = None
) -> Tensor:
    """A new Tensor with its own copy of ``data``: an array, a list, a number or a DataFrame.

    >>> tg.tensor([[1, 2]], requires_grad=True, name="W")
    Tensor([[1., 2.]], requires_grad=True, name='W')
    """
    return Tensor(data, requires_grad, name, dtype=dtype)
