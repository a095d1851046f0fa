"""Operators, array methods and NumPy's protocols, all turned into calls of ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..numpy.protocols import on_function, on_ufunc
from ..ops import activations, comparisons, elementwise, products, reductions, shapes
from ..ops.reductions import Axis, as_axis
from ..ops.shapes import axis_tuple
from ..promises.labels import as_method, require_axis
from .node import NO_PARAMS
from .op import Op, Params

Method = Callable[..., Any]


def unary(op: Op) -> Method:
    return lambda self: self._apply(op, (self,), NO_PARAMS)


def binary(op: Op, reflected: bool = False) -> Method:
    def method(self: Operand, other: Any) -> Any:
        if other is None or isinstance(other, str) or getattr(other, "__array_ufunc__", 0) is None:
            return NotImplemented
        host = other if getattr(other, "_priority", 0) > self._priority else self
        return host._apply(op, (other, self) if reflected else (self, other), NO_PARAMS)

    return method


def numpys(function: Any) -> Method:
    """The method that does what ``function`` does with the array as its first argument."""
    return lambda self, *args, **kwargs: on_function(self, function, (), (self, *args), kwargs)


def reduction(op: Op, function: Any) -> Method:
    def method(
        self: Operand, axis: Axis = None, *more: Any, keepdims: bool = False, **rest: Any
    ) -> Any:
        if axis is None and self._labels:
            require_axis(self._labels, axis)
        if more or rest:
            return function(self, axis, *more, keepdims=keepdims, **rest)
        return self._apply(op, (self,), {"axis": as_axis(axis), "keepdims": keepdims})

    return method


class Operand:
    """Something that computes as an array does, and hears of each op that is applied to it."""

    __slots__ = ()

    _priority = 1
    _labels: Any = None
    dtype: Any
    __pandas_priority__ = 5000  # Above DataFrame's, so that ``series * tensor`` comes here.
    __hash__ = object.__hash__

    def _apply(self, op: Op, operands: Sequence[Any], params: Params) -> Any:
        """``op(*operands, **params)``, where this is one of the operands."""
        raise NotImplementedError

    def _plain(self) -> Any:
        """The current value, which is not to be written to."""
        raise NotImplementedError

    def _untracked(self, function: str) -> Any:
        """The value for a function that has no rule, or an error if a gradient would be lost."""
        raise NotImplementedError

    def _layout(self) -> Any:
        """An array that lies in memory as this one would in NumPy. Its numbers mean nothing."""
        return np.empty(self.shape, bool)

    @property
    def shape(self) -> tuple[int, ...]:
        return ()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    __add__, __radd__ = binary(elementwise.add), binary(elementwise.add, True)
    __sub__, __rsub__ = binary(elementwise.subtract), binary(elementwise.subtract, True)
    __mul__, __rmul__ = binary(elementwise.multiply), binary(elementwise.multiply, True)
    __truediv__, __rtruediv__ = binary(elementwise.divide), binary(elementwise.divide, True)
    __pow__, __rpow__ = binary(elementwise.power), binary(elementwise.power, True)
    __mod__, __rmod__ = binary(elementwise.remainder), binary(elementwise.remainder, True)
    __floordiv__ = binary(elementwise.floor_divide)
    __rfloordiv__ = binary(elementwise.floor_divide, True)
    __matmul__, __rmatmul__ = binary(products.matmul), binary(products.matmul, True)
    __neg__ = unary(elementwise.negative)
    __pos__ = conjugate = conj = unary(shapes.identity)
    __abs__ = abs = unary(elementwise.absolute)

    __lt__, __le__ = binary(comparisons.less), binary(comparisons.less_equal)
    __gt__, __ge__ = binary(comparisons.greater), binary(comparisons.greater_equal)
    __eq__, __ne__ = binary(comparisons.equal), binary(comparisons.not_equal)
    __and__ = __rand__ = binary(comparisons.bitwise_and)
    __or__ = __ror__ = binary(comparisons.bitwise_or)
    __xor__ = __rxor__ = binary(comparisons.bitwise_xor)
    __invert__ = unary(comparisons.invert)

    # NumPy also calls these by name, on each Value of an object array.
    exp, expm1 = unary(elementwise.exp), unary(elementwise.expm1)
    log, log1p = unary(elementwise.log), unary(elementwise.log1p)
    log2, log10 = unary(elementwise.log2), unary(elementwise.log10)
    sin, cos, tan = unary(elementwise.sin), unary(elementwise.cos), unary(elementwise.tan)
    sinh, cosh, tanh = unary(elementwise.sinh), unary(elementwise.cosh), unary(elementwise.tanh)
    sqrt, arctan = unary(elementwise.sqrt), unary(elementwise.arctan)
    arcsin, arccos = unary(elementwise.arcsin), unary(elementwise.arccos)
    sigmoid, relu = unary(activations.sigmoid), unary(activations.relu)

    sum, mean = reduction(reductions.total, np.sum), reduction(reductions.mean, np.mean)
    max, min = reduction(reductions.largest, np.max), reduction(reductions.smallest, np.min)
    argmax = reduction(comparisons.argmax, np.argmax)
    argmin = reduction(comparisons.argmin, np.argmin)
    prod = reduction(reductions.prod, np.prod)
    var, std = as_method(numpys(np.var), True), as_method(numpys(np.std), True)
    cumsum, cumprod = as_method(numpys(np.cumsum)), as_method(numpys(np.cumprod))
    dot, trace, clip, round = numpys(np.dot), numpys(np.trace), numpys(np.clip), numpys(np.round)
    ravel, squeeze, swapaxes = numpys(np.ravel), numpys(np.squeeze), numpys(np.swapaxes)
    take, repeat, diagonal = numpys(np.take), numpys(np.repeat), numpys(np.diagonal)
    all, any, nonzero, ptp = numpys(np.all), numpys(np.any), numpys(np.nonzero), numpys(np.ptp)
    argsort, argpartition = numpys(np.argsort), numpys(np.argpartition)
    searchsorted = numpys(np.searchsorted)
    real, imag = property(numpys(np.real)), property(numpys(np.imag))
    T, mT = property(lambda self: self.transpose()), property(lambda self: self.swapaxes(-1, -2))

    def reshape(self, *shape: Any, order: Any = "C") -> Any:
        shape = shape[0] if len(shape) == 1 else shape
        return on_function(self, np.reshape, (), (self, shape, order), NO_PARAMS)

    def transpose(self, *axes: Any) -> Any:
        order = axes[0] if len(axes) == 1 else axes or None
        order = range(self.ndim)[::-1] if order is None else axis_tuple(order, self.ndim)
        return self._apply(shapes.transpose, (self,), {"axes": tuple(order)})

    def flatten(self, order: str = "C") -> Any:
        return self.ravel(order).copy()

    def compress(self, condition: Any, axis: int | None = None) -> Any:
        return on_function(self, np.compress, (), (condition, self, axis), NO_PARAMS)

    def copy(self, order: str = "C") -> Any:
        return self.astype(self.dtype, order)

    def astype(self, dtype: Any, order: str = "K", *, copy: bool = True) -> Any:
        """A copy in another dtype. Whole numbers and booleans have no gradient."""
        dtype = np.dtype(dtype)
        if dtype.kind != "f" and getattr(self, "requires_grad", False):
            self._untracked(f"astype({dtype})")
        if dtype == self.dtype and not copy:
            return self
        return self._apply(shapes.astype, (self,), {"dtype": dtype, "order": order})

    __array_ufunc__ = on_ufunc
    __array_function__ = on_function
