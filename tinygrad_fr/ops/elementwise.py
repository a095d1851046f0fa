"""Arithmetic and the usual functions, applied to each element.

In every rule, ``g`` is the blame that the result ``out`` received.
"""

import math
import operator
from typing import Any

import numpy as np

from ..core.op import Op

# Arithmetic

add = Op(
    "add",
    np.add,
    lambda g, out, x, y: g,
    lambda g, out, x, y: g,
    symbol="{0} + {1}",
    on_floats=operator.add,
)
subtract = Op(
    "subtract",
    np.subtract,
    lambda g, out, x, y: g,
    lambda g, out, x, y: -g,
    symbol="{0} − {1}",
    on_floats=operator.sub,
)
multiply = Op(
    "multiply",
    np.multiply,
    lambda g, out, x, y: g * y,
    lambda g, out, x, y: g * x,
    symbol="{0} × {1}",
    on_floats=operator.mul,
)
divide = Op(
    "divide",
    np.divide,
    lambda g, out, x, y: g / y,
    lambda g, out, x, y: -g * out / y,
    symbol="{0} / {1}",
    on_floats=operator.truediv,
)
negative = Op("negative", np.negative, lambda g, out, x: -g, symbol="−{0}", on_floats=operator.neg)
reciprocal = Op("reciprocal", np.reciprocal, lambda g, out, x: -g * out * out, symbol="1 / {0}")
square = Op("square", np.square, lambda g, out, x: g * 2 * x, symbol="{0}²")
sqrt = Op("sqrt", np.sqrt, lambda g, out, x: g / (2 * out), symbol="√{0}", on_floats=math.sqrt)

cbrt = Op("cbrt", np.cbrt, lambda g, out, x: g / (3 * out * out))

# With floats, the rules cannot wrap around or lose digits as they would with small integers.
power = Op(
    "power",
    np.power,
    lambda g, out, x, y: g * y * x ** (y - 1.0),
    lambda g, out, x, y: g * xlogy(out, x * 1.0),
    symbol="{0}^{1}",
    on_floats=math.pow,
)

# Exponentials and logarithms

exp = Op("exp", np.exp, lambda g, out, x: g * out, on_floats=math.exp)
exp2 = Op("exp2", np.exp2, lambda g, out, x: g * out * math.log(2))
expm1 = Op("expm1", np.expm1, lambda g, out, x: g * np.exp(x), on_floats=math.expm1)
log = Op("log", np.log, lambda g, out, x: g / x, on_floats=math.log)
log1p = Op("log1p", np.log1p, lambda g, out, x: g / (1 + x), on_floats=math.log1p)
log2 = Op("log2", np.log2, lambda g, out, x: g / (x * math.log(2)), on_floats=math.log2)
log10 = Op("log10", np.log10, lambda g, out, x: g / (x * math.log(10)), on_floats=math.log10)

# Trigonometric and hyperbolic functions

sin = Op("sin", np.sin, lambda g, out, x: g * np.cos(x), on_floats=math.sin)
cos = Op("cos", np.cos, lambda g, out, x: -g * np.sin(x), on_floats=math.cos)
tan = Op("tan", np.tan, lambda g, out, x: g * (1 + out * out), on_floats=math.tan)
arctan = Op("arctan", np.arctan, lambda g, out, x: g / (1 + x * x), on_floats=math.atan)
sinh = Op("sinh", np.sinh, lambda g, out, x: g * np.cosh(x), on_floats=math.sinh)
cosh = Op("cosh", np.cosh, lambda g, out, x: g * np.sinh(x), on_floats=math.cosh)
tanh = Op("tanh", np.tanh, lambda g, out, x: g * (1 - out * out), on_floats=math.tanh)
arcsin = Op("arcsin", np.arcsin, lambda g, out, x: g / np.sqrt((1 - x) * (1 + x)))
arccos = Op("arccos", np.arccos, lambda g, out, x: -g / np.sqrt((1 - x) * (1 + x)))
arcsinh = Op("arcsinh", np.arcsinh, lambda g, out, x: g / np.cosh(out))
arccosh = Op("arccosh", np.arccosh, lambda g, out, x: g / np.sinh(out))
arctanh = Op("arctanh", np.arctanh, lambda g, out, x: g / ((1 - x) * (1 + x)))
arctan2 = Op(
    "arctan2",
    np.arctan2,
    lambda g, out, y, x: g * (x / np.hypot(x, y)) / np.hypot(x, y),
    lambda g, out, y, x: -g * (y / np.hypot(x, y)) / np.hypot(x, y),
)

# Functions with a kink or a step. The convention at the kink stands beside each rule.

# Flat everywhere, the steps included.
sign = Op("sign", np.sign, lambda g, out, x: g * 0)
floor_divide = Op(
    "floor_divide",
    np.floor_divide,
    lambda g, out, x, y: g * 0,
    lambda g, out, x, y: g * 0,
    symbol="⌊{0} / {1}⌋",
    on_floats=operator.floordiv,
)
remainder = Op(
    "remainder",
    np.remainder,
    lambda g, out, x, y: g,
    lambda g, out, x, y: -g * np.floor_divide(x, y),
    symbol="{0} mod {1}",
    on_floats=operator.mod,
)

fmod = Op("fmod", np.fmod, lambda g, out, x, y: g, lambda g, out, x, y: -g * np.rint((x - out) / y))

# The slopes at the origin are 0.
hypot = Op(
    "hypot",
    np.hypot,
    lambda g, out, x, y: g * quotient(x, out),
    lambda g, out, x, y: g * quotient(y, out),
)

# The slope at 0 is 0. So is the curvature, unless the blame there is 0 too: the jump of the
# slope then counts, as in |x|², and the chain rule cannot tell for how much.
abs_slope = Op(
    "abs_slope",
    lambda x: np.sign(x),
    lambda g, out, x: np.where((x == 0) & (g == 0), np.nan, 0 * g),
    symbol="sign({0})",
)
absolute = Op(
    "absolute",
    np.absolute,
    lambda g, out, x: g * abs_slope(x),
    symbol="|{0}|",
    on_floats=abs,
)


def _if_larger(g: Any, x: Any, y: Any) -> Any:
    """All the blame where x is the larger, and half of it on a tie."""
    return g * (x > y) + g / 2 * (x == y)


maximum = Op(
    "maximum",
    np.maximum,
    lambda g, out, x, y: _if_larger(g, x, y),
    lambda g, out, x, y: _if_larger(g, y, x),
    symbol="max({0}, {1})",
)
minimum = Op(
    "minimum",
    np.minimum,
    lambda g, out, x, y: _if_larger(g, y, x),
    lambda g, out, x, y: _if_larger(g, x, y),
    symbol="min({0}, {1})",
)

# An x that lies on a bound keeps the blame.
clip = Op(
    "clip",
    lambda x, low, high: np.minimum(np.maximum(x, low), high),
    lambda g, out, x, low, high: g * ((x >= low) & (x <= high)),
    lambda g, out, x, low, high: g * ((x < low) & (low <= high)),
    lambda g, out, x, low, high: g * ((x > high) | (low > high)),
)
where = Op(
    "where",
    np.where,
    None,
    lambda g, out, condition, x, y: np.where(condition, g, 0),
    lambda g, out, condition, x, y: np.where(condition, 0, g),
)

# Two helpers for other rules and for the losses, in which a zero x wins over a zero y.

quotient: Op = Op(
    "quotient",
    lambda x, y: np.divide(x, y + ((x == 0) & (y == 0))),
    lambda g, out, x, y: g / y,
    lambda g, out, x, y: -g * quotient(out, y),
    symbol="{0} / {1}",
)
xlogy: Op = Op(
    "xlogy",
    lambda x, y: x * np.log(y + ((x == 0) & (y == 0))),
    lambda g, out, x, y: g * np.log(y),
    lambda g, out, x, y: g * quotient(x, y),
    symbol="{0} × log({1})",
)
