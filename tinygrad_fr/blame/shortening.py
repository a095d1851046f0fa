"""Looks for a short form of a SymPy expression, using only rewritings that end quickly."""

import math
from collections.abc import Mapping
from typing import Any

from ..extras import require

_MOST_EXPANDED_TERMS = 200


def shortened(expression: Any, definitions: Mapping[Any, Any]) -> Any:
    """The shortest form found. ``definitions`` says what each named intermediate stands for."""
    sympy = require("sympy", "symbolic")
    best = _factored(sympy.sympify(expression))
    for symbol, definition in definitions.items():
        if best.has(symbol):
            rewritten = _in_terms_of(symbol, definition, best)
            best = min(best, rewritten, key=sympy.count_ops)
    return best


def _factored(expression: Any) -> Any:
    sympy = require("sympy", "symbolic")
    forms = [sympy.factor_terms(expression), expression]
    if _expanded_terms(expression) <= _MOST_EXPANDED_TERMS:
        # Functions are set aside, or SymPy would multiply out their arguments too.
        aside = {part: sympy.Dummy() for part in expression.atoms(sympy.Function, sympy.Float)}
        fraction = sympy.together(expression.xreplace(aside))
        if _expanded_terms(fraction) <= _MOST_EXPANDED_TERMS:
            forms.append(sympy.factor(fraction).xreplace({v: k for k, v in aside.items()}))
    return min(forms, key=sympy.count_ops)


def _expanded_terms(expression: Any) -> float:
    """At most how many terms multiplying everything out would give."""
    if expression.is_Add or expression.is_Mul:
        terms = [_expanded_terms(arg) for arg in expression.args]
        return sum(terms) if expression.is_Add else math.prod(terms)
    if expression.is_Pow and expression.exp.is_Rational:
        n, terms_in_base = math.ceil(abs(expression.exp)), _expanded_terms(expression.base)
        too_high = n > 20 or terms_in_base > _MOST_EXPANDED_TERMS
        return math.inf if too_high else math.comb(int(terms_in_base) + n - 1, n)
    return 1.0


def _in_terms_of(symbol: Any, definition: Any, expression: Any) -> Any:
    """Given a = 1/(1 + exp(−z)), write each exp(−z) as (1 − a)/a, which lets a cancel."""
    sympy = require("sympy", "symbolic")
    exponentials = definition.atoms(sympy.exp)
    if len(exponentials) != 1 or _expanded_terms(definition) > 4:
        return expression
    (exponential,), unknown = exponentials, sympy.Dummy()
    top, bottom = sympy.fraction(sympy.together(definition.xreplace({exponential: unknown})))
    equation = (top - symbol * bottom).as_poly(unknown)
    if equation is None or equation.degree() != 1:
        return expression
    slope, offset = equation.all_coeffs()
    return _factored(expression.xreplace({exponential: -offset / slope}))
