"""``Tensor``: a NumPy array that remembers how it was computed."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ops import elementwise, shapes
from ..ops.op import Op, Params
from . import functions
from .arraylike import Method, binary, plain
from .assignment import Assignable
from .backward import backward
from .conversion import as_operand
from .mode import no_grad, set_recording
from .node import NO_PARAMS, Leaf, Node
from .numpy_functions import UFUNCS
from .recording import LostLeaf, compute, gather, record, record_compact, source_of
from .variable import Variable
from .views import view_of

_VIEWS = (shapes.reshape, shapes.transpose, shapes.broadcast_to)
_OPAQUE = ("move", "other")
_new = object.__new__


def apply_unary(op: Op, operand: Tensor) -> Tensor:
    """The short way to apply an elementwise op of one input."""
    node = operand._node if operand._buffer is None else operand._current()
    x = node.value
    out = op.forward(x)
    result = _new(Tensor)
    result._buffer = result._loan = result._view = None
    result._node = record_compact(op, node, x, None, None, out, False) or record(
        op, (node,), (x,), NO_PARAMS, out
    )
    return result


def apply_binary(op: Op, first: Any, second: Any) -> Tensor:
    """The short way to apply an elementwise op of two inputs."""
    left, x = source_of(first)
    right, y = source_of(second)
    out = op.forward(x, y)
    node = None
    if (left is None or _alike(x, out)) and (right is None or _alike(y, out)):
        node = record_compact(op, left, x, right, y, out, False)
    result = _new(Tensor)
    result._buffer = result._loan = result._view = None
    result._node = node or record(op, (left, right), (x, y), NO_PARAMS, out)
    return result


def _alike(value: Any, out: Any) -> bool:
    return type(value) is not float and value.shape == out.shape and value.dtype is out.dtype


def _operators(op: Op) -> tuple[Method, Method]:
    def method(self: Tensor, other: Any) -> Any:
        return apply_binary(op, self, other) if type(other) in _USUAL else general(self, other)

    def reflected(self: Tensor, other: Any) -> Any:
        return apply_binary(op, other, self) if type(other) in _USUAL else mirrored(self, other)

    general, mirrored = binary(op), binary(op, reflected=True)
    return method, reflected


class Tensor(Assignable):
    """An array that behaves as in NumPy, and records what is done with it.

    The data is copied. It stays float32 if it is, and integers that require a gradient become
    float64.

    >>> w = tg.Tensor([1.0, 2.0], requires_grad=True)
    >>> np.sum(w * w).backward()
    >>> w.grad
    array([2., 4.])
    """

    __slots__ = ("_grad",)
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
        if op.pairwise and not params:
            if len(operands) == 1:
                return apply_unary(op, self)
            return apply_binary(op, operands[0], operands[1])
        if not op.rules:
            values = [plain(x if type(x) in (float, int) else as_operand(x)) for x in operands]
            return op(*values, **params)
        inputs, values = gather(operands)
        # Most forward functions are plain NumPy, which a traced value understands as well.
        out = compute(op, values, params) if op.kind in _OPAQUE else op.forward(*values, **params)
        result = Tensor._of(record(op, inputs, values, params, out))
        if op in _VIEWS and isinstance(operands[0], Tensor):
            result._view = view_of(operands[0], op, params, op is not shapes.broadcast_to)
        return result

    __neg__ = lambda self: apply_unary(elementwise.negative, self)  # noqa: E731
    __add__, __radd__ = _operators(elementwise.add)
    __sub__, __rsub__ = _operators(elementwise.subtract)
    __mul__, __rmul__ = _operators(elementwise.multiply)
    __truediv__, __rtruediv__ = _operators(elementwise.divide)
    __pow__, __rpow__ = _operators(elementwise.power)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        op = UFUNCS.get(ufunc)
        if op is None or kwargs or method != "__call__":
            return super().__array_ufunc__(ufunc, method, *inputs, **kwargs)
        if op.pairwise:
            return apply_unary(op, self) if len(inputs) == 1 else apply_binary(op, *inputs)
        return self._apply(op, inputs, NO_PARAMS)

    def sigmoid(self) -> Any:
        return functions.sigmoid(self)  # Which turns integers into floats first.

    def __round__(self, digits: int | None = None) -> Any:
        return super().__round__(digits) if self.size == 1 else np.round(self._plain(), digits or 0)

    def __format__(self, specification: str) -> str:
        if self.size == 1 or not specification:
            return super().__format__(specification)
        each: Any = {"all": lambda x: format(x, specification)}
        return np.array2string(self._plain(), separator=", ", formatter=each)

    def astype(self, dtype: Any) -> Any:
        """A copy in another dtype. Whole numbers and booleans have no gradient."""
        if np.dtype(dtype).kind == "f":
            return super().astype(dtype)
        self._untracked(f"astype({np.dtype(dtype)})")
        return Tensor._of(Leaf(self._plain().astype(dtype)))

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
        if node.grad is not getattr(self, "_grad", None):
            # The walk may give one array to several nodes, but each .grad is its own.
            node.grad = self._grad = None if node.grad is None else np.array(node.grad, self.dtype)
        return node.grad

    @grad.setter
    def grad(self, grad: Any) -> None:
        if grad is not None and grad is not self._node.grad:
            grad = _own_array(plain(grad), self.dtype, False)
            grad = grad if grad.ndim else np.full(self.shape, grad)
            self._require_own_shape(grad, "grad")
        self._node.grad = self._grad = grad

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


_USUAL = frozenset({Tensor, np.ndarray, float, int})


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
