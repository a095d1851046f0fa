"""``scipy.special``. This is only imported once a program has called one of its functions."""

from typing import Any

import numpy as np
import scipy.special as sp

from ...ops import activations as ops
from ...ops import elementwise, special
from ..activations import log_softmax, logsumexp, sigmoid, softmax
from ..conversion import as_floats, as_operand
from .registry import FUNCTIONS


def _logsumexp(
    a: Any, axis: Any = None, b: Any = None, keepdims: bool = False, return_sign: bool = False
) -> Any:
    if b is None:
        found = logsumexp(a, axis, keepdims)
        return (found, np.ones(found.shape)[()]) if return_sign else found
    a, b = np.broadcast_arrays(as_floats(a), as_operand(b))
    # Any peak gives the same value and the same slopes, so it takes no blame.
    peak = np.max(np.where(b == 0, -np.inf, np.floor(a)), axis, keepdims=True)
    peak = np.where(np.isfinite(peak), peak, 0)
    total = np.sum(b * np.exp(np.where((b == 0) & (a - peak > 700), 0, a - peak)), axis)
    total = total.reshape(peak.shape) if keepdims else total
    found = np.log(abs(total) if return_sign else total) + peak.reshape(total.shape)
    return (found, np.sign(total)) if return_sign else found


def _multigammaln(a: Any, d: int) -> Any:
    a = np.expand_dims(as_floats(a), -1)
    terms = sp.gammaln(a - np.arange(d, dtype=a.dtype) / 2)
    return terms.sum(-1) + d * (d - 1) / 4 * np.log(np.pi)


FUNCTIONS.update({op.forward: op for op in special.OPS})
FUNCTIONS.update({sp.expm1: elementwise.expm1, sp.log1p: elementwise.log1p})
FUNCTIONS.update({sp.cbrt: elementwise.cbrt, sp.exp2: elementwise.exp2})
FUNCTIONS[sp.expit] = sigmoid
FUNCTIONS[sp.log_expit] = lambda x: -ops.softplus(-as_floats(x))
FUNCTIONS[sp.softmax] = lambda x, axis=None: softmax(x, axis)
FUNCTIONS[sp.log_softmax] = lambda x, axis=None: log_softmax(x, axis)
FUNCTIONS[sp.logsumexp] = _logsumexp
FUNCTIONS[sp.multigammaln] = _multigammaln
FUNCTIONS[sp.polygamma] = lambda n, x: special.polygamma(np.asarray(n), as_floats(x))
