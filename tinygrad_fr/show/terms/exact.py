"""An operand that holds SymPy expressions, so that the engine's rules compute on symbols."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ...core.op import Op, Params
from ...extras import require
from ...ops import BUILT_IN
from .algebra import as_written
from .expression import Shaped

MOST_PARTS = 2000
MOST_LEVELS = 30

# They only move elements and do arithmetic, which NumPy does just as well on symbols.
_ARITHMETIC = ("add", "subtract", "multiply", "divide", "negative", "reciprocal", "square")
_STRUCTURAL = (*_ARITHMETIC, "matmul", "sum", "prod", "cumsum", "setitem")


class TooLargeError(ValueError):
    def __init__(self, excess: str) -> None:
        super().__init__(
            f"This formula is too large to be useful: {excess}. Name some intermediate nodes so "
            "that each stands as one symbol, use a smaller graph, or see tg.explain for numbers."
        )


class Exact(Shaped):
    __slots__ = ()

    dtype = np.dtype(np.float64)

    def __init__(self, expressions: Any) -> None:
        self.value = np.asarray(
            np.frompyfunc(_element, 1, 1)(np.asarray(expressions, object)), object
        )

    def _apply(self, op: Op, operands: Sequence[Any], params: Params) -> Any:
        return computed(op, operands, params)


def computed(op: Op, operands: Sequence[Any], params: Params) -> Exact:
    """``op`` on symbols. A fused op has no meaning of its own here: its forward spells it out."""
    arrays = [exact(operand).value for operand in operands]
    name = op.name if BUILT_IN.get(op.name) is op else ""  # A user's op may reuse a name.
    if name == "astype":
        return Exact(arrays[0])
    if name == "equal" and isinstance(operands[1], (int, float)):
        # Ops test x == 0 or x == ∞ only to guard one point. A formula is for all the others.
        return Exact(np.frompyfunc(lambda x, y: int(x == y), 2, 1)(*arrays))
    if name in ("max", "min"):
        of_two = np.frompyfunc(_meanings()[f"{name}imum"], 2, 1, identity=None)
        return Exact(of_two.reduce(arrays[0], **params))
    if name == "scatter":
        total = np.zeros(params["shape"], object)
        for piece, index in zip(arrays, params["indices"]):
            np.add.at(total, index, piece)
        return Exact(total)
    if name == "logsumexp":
        return exact(np.log(np.add.reduce(np.exp(exact(operands[0])), **params)))
    if name in _meanings():
        return Exact(np.frompyfunc(_meanings()[name], len(arrays), 1)(*arrays))
    if op.kind == "move" or name in _STRUCTURAL:
        return Exact(op.forward(*arrays, **params))
    symbolic = [x if isinstance(x, np.ndarray) else exact(x) for x in operands]
    return exact(op.forward(*symbolic, **params))


def exact(operand: Any) -> Exact:
    return operand if isinstance(operand, Exact) else Exact(operand)


def _element(x: Any) -> Any:
    """0.1 becomes a tenth, so that terms cancel. A number with many digits stays a float."""
    sympy = require("sympy", "symbolic")
    x = x.item() if isinstance(x, (np.ndarray, np.generic)) else x
    if not isinstance(x, sympy.Basic):
        fraction = as_written(x)
        return sympy.Float(x) if fraction is None else sympy.Rational(fraction)
    return checked(x)


def checked(expression: Any) -> Any:
    parts, levels = _measured(expression)
    if parts > MOST_PARTS:
        raise TooLargeError(f"it has more than {MOST_PARTS:,} symbols and operations")
    if levels > MOST_LEVELS:
        raise TooLargeError(f"it is nested more than {MOST_LEVELS} levels deep")
    return expression


@cache
def _meanings() -> dict[str, Callable[..., Any]]:
    """What each primitive op is called in SymPy. No derivative is written here."""
    sympy = require("sympy", "symbolic")

    def indicator(relation: Callable[..., Any]) -> Callable[..., Any]:
        return lambda x, y: sympy.Piecewise((1, relation(x, y)), (0, True))

    def power(x: Any, y: Any) -> Any:
        # SymPy would work out 3^1000000000 digit by digit.
        return x ** (sympy.Float(y) if y.is_Rational and abs(y) > 1000 else y)

    same_name = ("exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "sign")
    return {
        **{name: getattr(sympy, name) for name in same_name},
        "power": power,
        "expm1": lambda x: sympy.exp(x) - 1,
        "log1p": lambda x: sympy.log(1 + x),
        "log2": lambda x: sympy.log(x, 2),
        "log10": lambda x: sympy.log(x, 10),
        "arctan": sympy.atan,
        "absolute": sympy.Abs,
        "maximum": sympy.Max,
        "minimum": sympy.Min,
        "remainder": sympy.Mod,
        "floor_divide": lambda x, y: sympy.floor(x / y),
        # These three are computed in a roundabout way only so as not to overflow.
        "sigmoid": lambda x: 1 / (1 + sympy.exp(-x)),
        "softplus": lambda x: sympy.log(1 + sympy.exp(x)),
        "logaddexp": lambda x, y: sympy.log(sympy.exp(x) + sympy.exp(y)),
        # A truth is 1 or 0.
        "less": indicator(sympy.Lt),
        "less_equal": indicator(sympy.Le),
        "greater": indicator(sympy.Gt),
        "greater_equal": indicator(sympy.Ge),
        "equal": indicator(sympy.Eq),
        "not_equal": indicator(sympy.Ne),
        "bitwise_and": operator.mul,
        "bitwise_or": lambda p, q: p + q - p * q,
        "invert": lambda p: 1 - p,
        "where": lambda p, x, y: sympy.Piecewise((x, sympy.Ne(p, 0)), (y, True)),
    }


@lru_cache(maxsize=4 * MOST_PARTS)
def _measured(expression: Any) -> tuple[int, int]:
    """Its parts and its levels when written out, found without writing it out."""
    inner = [_measured(arg) for arg in expression.args]
    return 1 + sum(parts for parts, _ in inner), 1 + max((levels for _, levels in inner), default=0)
