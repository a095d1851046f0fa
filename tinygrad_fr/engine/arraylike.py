"""Operators, array methods and NumPy's protocols, all turned into calls of ops."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..ops import activations, comparisons, elementwise, products, shapes
from ..ops.op import Op, Operand
from . import numpy_functions as functions

Method = Callable[..., Any]

# Their answers are not numbers to differentiate, so tracked values may go in.
_QUERIES = frozenset(
    {
        *(np.allclose, np.isclose, np.array_equal, np.all, np.any, np.count_nonzero, np.nonzero),
        *(np.argsort, np.argwhere, np.isneginf, np.isposinf, np.signbit, np.logical_xor),
        *(np.result_type, np.iscomplexobj, np.isrealobj, np.array2string, np.array_repr),
    }
)


def plain(x: Any) -> Any:
    """The current value of a Value or a Tensor, not to be written to. Anything else as it is."""
    return x._plain() if isinstance(x, Arithmetic) else x


def _unary(op: Op) -> Method:
    return lambda self: self._apply(op, (self,), {})


def binary(op: Op, reflected: bool = False) -> Method:
    def method(self: Arithmetic, other: Any) -> Any:
        if other is None or isinstance(other, str) or getattr(other, "__array_ufunc__", 0) is None:
            return NotImplemented
        return op(other, self) if reflected else op(self, other)

    return method


class Arithmetic(Operand):
    """What a single number can do."""

    __slots__ = ()
    __pandas_priority__ = 5000  # Above DataFrame's, so that ``series * tensor`` comes here.
    __hash__ = object.__hash__

    def _plain(self) -> Any:
        raise NotImplementedError

    def _untracked(self, function: str) -> Any:
        """The value for a function that has no rule, or an error if a gradient would be lost."""
        raise NotImplementedError

    __add__, __radd__ = binary(elementwise.add), binary(elementwise.add, True)
    __sub__, __rsub__ = binary(elementwise.subtract), binary(elementwise.subtract, True)
    __mul__, __rmul__ = binary(elementwise.multiply), binary(elementwise.multiply, True)
    __truediv__, __rtruediv__ = binary(elementwise.divide), binary(elementwise.divide, True)
    __pow__, __rpow__ = binary(elementwise.power), binary(elementwise.power, True)
    __mod__, __rmod__ = binary(elementwise.remainder), binary(elementwise.remainder, True)
    __floordiv__ = binary(elementwise.floor_divide)
    __rfloordiv__ = binary(elementwise.floor_divide, True)
    __neg__ = _unary(elementwise.negative)
    __pos__ = conjugate = _unary(shapes.identity)
    __abs__ = abs = _unary(elementwise.absolute)

    __lt__, __le__ = binary(comparisons.less), binary(comparisons.less_equal)
    __gt__, __ge__ = binary(comparisons.greater), binary(comparisons.greater_equal)
    __eq__, __ne__ = binary(comparisons.equal), binary(comparisons.not_equal)

    # NumPy also calls these by name, on each Value of an object array.
    exp, expm1 = _unary(elementwise.exp), _unary(elementwise.expm1)
    log, log1p = _unary(elementwise.log), _unary(elementwise.log1p)
    log2, log10 = _unary(elementwise.log2), _unary(elementwise.log10)
    sin, cos, tan = _unary(elementwise.sin), _unary(elementwise.cos), _unary(elementwise.tan)
    sinh, cosh, tanh = _unary(elementwise.sinh), _unary(elementwise.cosh), _unary(elementwise.tanh)
    sqrt, arctan = _unary(elementwise.sqrt), _unary(elementwise.arctan)
    sigmoid, relu = _unary(activations.sigmoid), _unary(activations.relu)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if method == "__call__" and not kwargs and ufunc in functions.UFUNCS:
            op = functions.UFUNCS[ufunc]
            return self._apply(op, inputs, {}) if len(inputs) == 1 else op(*inputs)
        if method == "reduce" and ufunc in functions.REDUCING_UFUNCS:
            params = {"axis": 0, "keepdims": False, **_given(kwargs)}
            if len(params) == 2:
                return functions.REDUCING_UFUNCS[ufunc](*inputs, **params)
        name = f"np.{ufunc.__name__}" + ("" if method == "__call__" else f".{method}")
        if any(isinstance(x, Operand) for x in (inputs[:1] if method == "at" else ())) or any(
            isinstance(x, Operand) for x in kwargs.get("out", ())
        ):
            raise TypeError(f"{name} cannot write into a tensor. Assign to it, or use its .data.")
        if "out" in kwargs:
            name += " with out= (as in array += tensor; write array = array + tensor)"
        elif kwargs:
            name += " with " + ", ".join(f"{keyword}=" for keyword in kwargs)
        return _without_rule(getattr(ufunc, method), name, inputs, kwargs, ufunc in _QUERIES)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function in functions.FUNCTIONS:
            return functions.FUNCTIONS[function](*args, **(kwargs and _given(kwargs)))
        name = f"{function.__module__.replace('numpy', 'np')}.{function.__name__}"
        return _without_rule(function, name, args, kwargs, function in _QUERIES)


def _given(kwargs: dict[str, Any]) -> dict[str, Any]:
    """Without the keywords that only spell out a default."""
    return {k: v for k, v in kwargs.items() if v is not None or k not in ("dtype", "out")}


def _without_rule(function: Any, name: str, args: Any, kwargs: Any, is_query: bool) -> Any:
    def unwrap(x: Any) -> Any:
        if isinstance(x, (list, tuple)):
            return type(x)(map(unwrap, x))
        if not isinstance(x, Arithmetic):
            return x
        # Read-only, so that a function like np.copyto raises instead of writing to a copy.
        value = x._plain() if is_query else x._untracked(name)
        array = np.array(value if is_query else unwrap(value))
        array.flags.writeable = False
        return array

    return function(*unwrap(args), **{keyword: unwrap(x) for keyword, x in kwargs.items()})


class ArrayLike(Arithmetic):
    """What an array can do besides."""

    __slots__ = ()

    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: Any) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A single number has no length. Use .item() to read it.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    __matmul__, __rmatmul__ = binary(products.matmul), binary(products.matmul, True)
    __and__ = __rand__ = binary(comparisons.bitwise_and)
    __or__ = __ror__ = binary(comparisons.bitwise_or)
    __invert__ = _unary(comparisons.invert)

    sum, mean, prod = functions.total, functions.mean, functions.prod
    max, min = functions.largest, functions.smallest
    argmax, argmin = functions.argmax, functions.argmin
    var, std, cumsum = functions.var, functions.std, functions.cumsum
    dot, trace, clip = functions.dot, functions.trace, functions.clip
    ravel, squeeze, swapaxes = functions.ravel, functions.squeeze, functions.swapaxes
    copy = functions.copy
    T = property(functions.transpose)

    def reshape(self, *shape: Any, order: str = "C") -> Any:
        return functions.reshape(self, shape[0] if len(shape) == 1 else shape, order)

    def transpose(self, *axes: Any) -> Any:
        return functions.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self, order: str = "C") -> Any:
        return self.ravel(order).copy()

    def astype(self, dtype: Any) -> Any:
        return shapes.astype(self, dtype=np.dtype(dtype))
