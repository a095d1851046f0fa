"""The two protocols by which NumPy hands a call over to an operand."""

from typing import Any

import numpy as np

from ..core.node import NO_PARAMS
from ..core.op import priority
from .functions import FUNCTIONS, REDUCING_UFUNCS, UFUNCS

# Their answers are not numbers to differentiate, so tracked values may go in.
_QUERIES = frozenset(
    {
        *(np.allclose, np.isclose, np.array_equal, np.all, np.any, np.count_nonzero, np.nonzero),
        *(np.argsort, np.argwhere, np.isneginf, np.isposinf, np.signbit, np.logical_xor),
        *(np.result_type, np.iscomplexobj, np.isrealobj, np.array2string, np.array_repr),
    }
)


def on_ufunc(self: Any, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    if method == "__call__" and not kwargs and ufunc in UFUNCS:
        op = UFUNCS[ufunc]
        return self._apply(op, inputs, NO_PARAMS) if len(inputs) == 1 else op(*inputs)
    if method == "reduce" and ufunc in REDUCING_UFUNCS:
        params = {"axis": 0, "keepdims": False, **_given(kwargs)}
        if len(params) == 2:
            return REDUCING_UFUNCS[ufunc](*inputs, **params)
    name = f"np.{ufunc.__name__}" + ("" if method == "__call__" else f".{method}")
    if any(map(priority, inputs[:1] if method == "at" else kwargs.get("out", ()))):
        raise TypeError(f"{name} cannot write into a tensor. Assign to it, or use its .data.")
    if "out" in kwargs:
        name += " with out= (as in array += tensor; write array = array + tensor)"
    elif kwargs:
        name += " with " + ", ".join(f"{keyword}=" for keyword in kwargs)
    return _without_rule(getattr(ufunc, method), name, inputs, kwargs, ufunc in _QUERIES)


def on_function(self: Any, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
    if function in FUNCTIONS:
        return FUNCTIONS[function](*args, **(kwargs and _given(kwargs)))
    name = f"{function.__module__.replace('numpy', 'np')}.{function.__name__}"
    return _without_rule(function, name, args, kwargs, function in _QUERIES)


def _given(kwargs: dict[str, Any]) -> dict[str, Any]:
    """Without the keywords that only spell out a default."""
    return {k: v for k, v in kwargs.items() if v is not None or k not in ("dtype", "out")}


def _without_rule(function: Any, name: str, args: Any, kwargs: Any, is_query: bool) -> Any:
    def unwrap(x: Any) -> Any:
        if isinstance(x, (list, tuple)):
            return type(x)(map(unwrap, x))
        if not priority(x):
            return x
        # Read-only, so that a function like np.copyto raises instead of writing to a copy.
        array = np.array(x._plain() if is_query else unwrap(x._untracked(name)))
        array.flags.writeable = False
        return array

    return function(*unwrap(args), **{keyword: unwrap(x) for keyword, x in kwargs.items()})
