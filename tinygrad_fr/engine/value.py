"""``Value``: a single number that remembers how it was computed."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..ops import elementwise
from ..ops.op import Op, Operand, Params
from .arraylike import Arithmetic, Method, binary, plain
from .backward import backward
from .mode import mode
from .node import NO_PARAMS, Leaf, Node
from .recording import compute, gather, record, record_compact
from .tensor import Tensor
from .variable import Variable

_NUMBERS = (float, int, np.floating, np.integer, np.bool_)
_new = object.__new__


def _binary(op: Op, reflected: bool = False) -> Method:
    on_floats: Any = op.on_floats
    general = binary(op, reflected)

    def method(self: Value, other: Any) -> Any:
        left: Any = self._node
        x = left.value
        if type(other) is Value:
            right: Any = other._node
            y = right.value
        elif isinstance(other, _NUMBERS):
            right, y = None, float(other)
        else:
            return general(self, other)
        if reflected:
            left, x, right, y = right, y, left, x
        try:
            out = on_floats(x, y)
        except (ArithmeticError, ValueError):  # NumPy will give infinity or NaN instead.
            return general(self, other)
        result = _new(Value)
        result._node = record_compact(op, left, x, right, y, out, True) or record(
            op, (left, right), (x, y), NO_PARAMS, out
        )
        return result

    return method


def _comparison(compare: Callable[[Any, Any], Any], general: Method) -> Method:
    def method(self: Value, other: Any) -> Any:
        if type(other) is Value or type(other) in (float, int):
            return compare(self._node.value, plain(other))
        return general(self, other)

    return method


def _update(op: Op) -> Method:
    apply = _binary(op)

    def method(self: Value, other: Any) -> Any:
        result = apply(self, other)
        # Like a float, a Value is not changed by +=, except in a parameter's update.
        if mode.recording or not (self._node.tracked and type(self._node) is Leaf):
            return result
        if isinstance(other, _NUMBERS):
            self.data = result.data
            return self
        if op is elementwise.subtract:
            raise TypeError(
                "Under no_grad(), w -= x with x not a plain number could mean two things. "
                "Write w.data -= x.item() to update w, or w = w - x for a new value."
            )
        return result

    return method


class Value(Variable):
    """A number that records what is done with it. ``backward()`` gives every Value a ``.grad``.

    >>> w = tg.Value(0.5, name="w")
    >>> loss = (3 * w - 1) ** 2
    >>> loss.backward()
    >>> loss.data, w.grad
    (0.25, 3.0)
    """

    __slots__ = ()
    _rank = 1

    shape: tuple[int, ...] = ()
    ndim = 0
    size = 1
    # It has no dtype, or np.mean would turn the mean of a list of Values into a float.

    def __init__(self, data: Any, name: str | None = None, requires_grad: bool = True) -> None:
        number = data if type(data) is float else _as_float(data)
        self._node = Leaf(number, bool(requires_grad), None if name is None else str(name))

    def _apply(self, op: Op, operands: Sequence[Any], params: Params) -> Any:
        if len(operands) == 1 and op.on_floats:
            node, x = self._node, self._node.value
            try:
                out = op.on_floats(x)
            except (ArithmeticError, ValueError):
                pass
            else:
                compact = record_compact(op, node, x, None, None, out, True)
                return Value._of(compact or record(op, (node,), (x,), NO_PARAMS, out))
        inputs, values = gather(operands)
        scalar = all(isinstance(x, (Value, *_NUMBERS)) or _is_0d(x) for x in operands)
        with np.errstate(all="ignore" if scalar else None):
            out = compute(op, values, params)
        if not op.rules:
            return out
        return result_of(record(op, inputs, values, params, out), scalar)

    def _assign(self, value: Any) -> None:
        self._node.update(float(value))

    @property
    def data(self) -> float:
        return self._node.value  # type: ignore[no-any-return]

    @data.setter
    def data(self, data: Any) -> None:
        self._node.update(data if type(data) is float else _as_float(data))

    @property
    def grad(self) -> float:
        """The gradient, 0.0 until ``backward()`` reaches this Value."""
        grad = self._node.grad
        return 0.0 if grad is None else float(grad)

    @grad.setter
    def grad(self, grad: Any) -> None:
        self._node.grad = None if grad is None else _as_float(grad)

    def item(self) -> float:
        return self.data

    def backward(self, gradient: Any = None) -> None:
        """Give each Value this one depends on its gradient. That of a leaf accumulates."""
        backward(self._node, gradient)

    def __repr__(self) -> str:
        name = "" if self.name is None else f", name={self.name!r}"
        return f"Value({self.data!r}, grad={self.grad!r}{name})"

    __add__, __radd__ = _binary(elementwise.add), _binary(elementwise.add, True)
    __sub__, __rsub__ = _binary(elementwise.subtract), _binary(elementwise.subtract, True)
    __mul__, __rmul__ = _binary(elementwise.multiply), _binary(elementwise.multiply, True)
    __truediv__, __rtruediv__ = _binary(elementwise.divide), _binary(elementwise.divide, True)
    __pow__, __rpow__ = _binary(elementwise.power), _binary(elementwise.power, True)
    __iadd__, __isub__ = _update(elementwise.add), _update(elementwise.subtract)
    __imul__, __itruediv__ = _update(elementwise.multiply), _update(elementwise.divide)

    __lt__ = _comparison(operator.lt, Arithmetic.__lt__)
    __le__ = _comparison(operator.le, Arithmetic.__le__)
    __gt__ = _comparison(operator.gt, Arithmetic.__gt__)
    __ge__ = _comparison(operator.ge, Arithmetic.__ge__)


def result_of(node: Node, scalar: bool) -> Value | Tensor:
    """The handle on a new node: a Value if it is a number made from numbers alone."""
    if not scalar or node.value.ndim or isinstance(node.value, Operand):
        return Tensor._of(node)
    node.value = float(node.value)
    if node.depth:
        node.retains = True
    return Value._of(node)


def _is_0d(x: Any) -> bool:
    return type(x) is np.ndarray and not x.ndim


def _as_float(data: Any) -> float:
    if not isinstance(data, (str, bytes, complex)) and hasattr(data, "__float__"):
        if np.size(data) == 1:
            return float(data.item() if isinstance(data, np.ndarray) else data)
        data = f"an array of shape {np.shape(data)}"
    raise TypeError(f"A Value holds one real number, not {data!r}. For arrays, use tg.tensor.")
