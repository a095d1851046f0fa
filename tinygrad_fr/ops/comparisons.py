"""Ops whose results are truths, positions or whole numbers. They are flat, and record nothing."""

import operator

import numpy as np

from ..core.op import Op

less = Op("less", np.less, symbol="{0} < {1}", on_floats=operator.lt)
less_equal = Op("less_equal", np.less_equal, symbol="{0} ≤ {1}", on_floats=operator.le)
greater = Op("greater", np.greater, symbol="{0} > {1}", on_floats=operator.gt)
greater_equal = Op("greater_equal", np.greater_equal, symbol="{0} ≥ {1}", on_floats=operator.ge)
equal = Op("equal", np.equal, symbol="{0} = {1}", on_floats=operator.eq)
not_equal = Op("not_equal", np.not_equal, symbol="{0} ≠ {1}", on_floats=operator.ne)

isnan = Op("isnan", np.isnan)
isinf = Op("isinf", np.isinf)
isfinite = Op("isfinite", np.isfinite)
signbit = Op("signbit", np.signbit)

bitwise_and = Op("bitwise_and", np.bitwise_and, symbol="{0} ∧ {1}")
bitwise_or = Op("bitwise_or", np.bitwise_or, symbol="{0} ∨ {1}")
invert = Op("invert", np.invert, symbol="¬{0}")
logical_and = Op("logical_and", np.logical_and, symbol="{0} ∧ {1}")
logical_or = Op("logical_or", np.logical_or, symbol="{0} ∨ {1}")
logical_xor = Op("logical_xor", np.logical_xor)
bitwise_xor = Op("bitwise_xor", np.bitwise_xor)
logical_not = Op("logical_not", np.logical_not, symbol="¬{0}")

floor, ceil = Op("floor", np.floor, symbol="⌊{0}⌋"), Op("ceil", np.ceil)
rint, trunc = Op("rint", np.rint), Op("trunc", np.trunc)

argmax = Op("argmax", np.argmax, kind="reduction")
argmin = Op("argmin", np.argmin, kind="reduction")
