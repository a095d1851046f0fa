"""NumPy's elementwise functions that are no op of their own."""

import math
from typing import Any

import numpy as np

from ...ops import elementwise, shapes
from ..conversion import as_floats, as_operand
from .registry import FUNCTIONS, implements

_LN2 = math.log(2)

FUNCTIONS.update({np.fabs: elementwise.absolute, np.positive: shapes.identity})
FUNCTIONS[np.conjugate] = shapes.identity
implements("real", "real_if_close")(lambda x, tol=None: x)
implements("imag")(lambda x: np.zeros(x.shape, x.dtype)[()])
implements("angle")(lambda x, deg=False: np.signbit(x) * x.dtype.type(180 if deg else math.pi))
implements("deg2rad", "radians")(lambda x: _times(x, math.pi / 180))
implements("rad2deg", "degrees")(lambda x: _times(x, 180 / math.pi))
implements("float_power", arrays=2)(lambda x, y: x.astype(float) ** y.astype(float))
implements("logaddexp2", arrays=0)(
    lambda x, y: _times(np.logaddexp(_times(x, _LN2), _times(y, _LN2)), 1 / _LN2)
)
implements("copysign")(lambda x, y: np.where(np.signbit(x) == np.signbit(y), x, -x))
implements("heaviside")(lambda x, y: np.where(x == 0, y, np.maximum(np.sign(x), False)))


def _times(x: Any, factor: float) -> Any:
    if type(x) in (int, float):
        return x * factor
    x = as_floats(x)
    return shapes.in_dtype_of(x, x * factor)


def _skipping_nan(choose: Any) -> Any:
    return lambda x, y: np.where(np.isnan(y), x, np.where(np.isnan(x), y, choose(x, y)))


implements("fmax", arrays=0)(_skipping_nan(np.maximum))
implements("fmin", arrays=0)(_skipping_nan(np.minimum))


@implements("where")
def where(condition: Any, *branches: Any) -> Any:
    if not branches:
        return np.nonzero(condition != 0)
    return elementwise.where(condition, *map(_as_branch, branches))


def _as_branch(x: Any) -> Any:
    return x if isinstance(x, (int, float)) else as_operand(x)  # A number adapts to any dtype.


@implements("select", arrays=0)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = where(condition, choice, default)
    return default


@implements("clip")
def clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    limits = np.iinfo(x.dtype) if x.dtype.kind in "iu" else None
    low = next(b for b in (a_min, min, limits.min if limits else -math.inf) if b is not None)
    high = next(b for b in (a_max, max, limits.max if limits else math.inf) if b is not None)
    return elementwise.clip(x, _as_branch(low), _as_branch(high))


@implements("nan_to_num")
def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    largest = float(np.finfo(x.dtype).max) if x.dtype.kind == "f" else 0
    fills = nan, largest if posinf is None else posinf, -largest if neginf is None else neginf
    finite = select([np.isnan(x), x == np.inf, x == -np.inf], fills, x).astype(x.dtype, copy=False)
    if not copy:
        x[...] = finite
    return finite if copy else x


@implements("sinc")
def sinc(x: Any) -> Any:
    # Near 0, the derivatives of sin(y) / y cancel to noise, and those of its series do not.
    y = math.pi * x
    is_near = abs(y) < 0.1
    near, far = np.where(is_near, y, 0) ** 2, np.where(is_near, 1, y)
    series = 1 - near / 6 * (1 - near / 20 * (1 - near / 42 * (1 - near / 72 * (1 - near / 110))))
    return np.where(is_near, series, np.sin(far) / far)
