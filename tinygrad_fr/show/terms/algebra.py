"""Just enough algebra to make a recorded formula read as it would on the blackboard."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from math import inf, isfinite, prod
from sys import float_info

from ...core.op import Op
from ...ops.elementwise import add, divide, multiply, negative, power, quotient, square, subtract
from ...ops.indexing import getitem, scatter
from ...ops.products import matmul
from ...ops.reductions import norm, norm_slope, total
from ...ops.shapes import astype, broadcast_to, identity, reshape, transpose
from .expression import Term

Factors = dict[Term, int]  # Each factor with its exponent.
ONE = Term(number=1.0)
_ZERO = Term(number=0.0)
_LARGEST_DENOMINATOR = 10**5


def as_written(x: float) -> Fraction | None:
    """The simple fraction that a float came from, such as 1/3, if there is one."""
    fraction = Fraction(x).limit_denominator(_LARGEST_DENOMINATOR) if abs(x) < 1e15 else None
    return fraction if fraction is not None and float(fraction) == x else None


def tidied(term: Term) -> Term:
    """Without the ops that only serve NumPy's layout, and with vectors as columns."""
    if term.op is None:
        return term
    only_relabels = _only_changes_unit_axes(term)
    term = replace(term, args=tuple(map(tidied, term.args)))
    first, last = term.args[0], term.args[-1]
    if term.op is broadcast_to and first.op is transpose and len(first.args[0].shape) == 1:
        return first.args[0]
    is_whole = term.op is scatter and term.settings in (("[…]",), ("[]",))
    if term.op in (identity, astype, broadcast_to) or is_whole:
        return first
    if term.op is norm_slope:
        return _applied(
            divide, first, replace(term, op=norm, token=term.token if term.settings else None)
        )
    if term.op is transpose and len(term.shape) <= 2:
        return _transposed(first) if len(term.shape) == 2 else first
    if only_relabels:
        is_row = len(first.shape) == 1 and term.shape == (1, *first.shape)
        return replace(_transposed(first) if is_row else first, shape=term.shape)
    if term.op is matmul and len(first.shape) == 1 and len(last.shape) <= 2:
        left, right = (last, first) if len(last.shape) == 2 else (first, last)
        return replace(term, args=(_transposed(left), right))
    if term.op is multiply and _is_outer_product(first, last):
        row = last if len(last.shape) == 2 else _transposed(last)
        return replace(term, op=matmul, args=(first, row))
    return term


def _only_changes_unit_axes(term: Term) -> bool:
    if term.op is getitem:
        return set(term.settings[0][1:-1].split(", ")) <= {"…", "None", ":", ""}
    before, after = ([n for n in t.shape if n != 1] for t in (term.args[0], term))
    return term.op in (reshape, total) and before == after


def _is_outer_product(column: Term, row: Term) -> bool:
    is_row = len(row.shape) in (1, 2) and prod(row.shape) == row.shape[-1] > 1
    return is_row and column.shape[1:] == (1,) and column.shape[0] > 1


def _transposed(term: Term) -> Term:
    shape = (*term.shape, 1)[1::-1]
    if term.op is transpose or term.number is not None:
        return replace(term.args[0] if term.args else term, shape=shape)
    if term.op is matmul and any(arg.op is transpose for arg in term.args):
        return Term(matmul, tuple(map(_transposed, term.args[::-1])), shape=shape)
    return Term(transpose, (term,), shape=shape)


def simplified(term: Term) -> Term:
    """With signs and numbers gathered, equal factors merged, and equal terms added up."""
    amounts: dict[frozenset[tuple[Term, int]], tuple[Fraction, Factors]] = {}
    for sign, addend in _addends(term, 1):
        amount, factors = _factors(addend)
        key = frozenset(factors.items())
        so_far, factors = amounts.get(key, (Fraction(0), factors))
        amounts[key] = so_far + sign * amount, factors
    addends = sorted((a for a in amounts.values() if a[0]), key=lambda addend: addend[0] < 0)
    if not addends:
        return _ZERO
    result = _product(*addends[0])
    for amount, factors in addends[1:]:
        result = _applied(add if amount > 0 else subtract, result, _product(abs(amount), factors))
    return result


def _addends(term: Term, sign: int) -> list[tuple[int, Term]]:
    if term.op not in (add, subtract):
        return [(sign, term)]
    left, right = term.args
    return _addends(left, sign) + _addends(right, sign if term.op is add else -sign)


def _factors(term: Term) -> tuple[Fraction, Factors]:
    """``term`` as a number times a product of powers."""
    if term.op in (add, subtract):
        term = simplified(term)
        if term.op in (add, subtract):
            return Fraction(1), {term: 1}
    if term.number is not None and isfinite(term.number):
        # A short decimal such as 0.01 reads best as it is.
        is_short = len(repr(term.number)) < 10
        return (not is_short and as_written(term.number)) or Fraction(term.number), {}
    amount, exponents = Fraction(-1 if term.op is negative else 1), Counter[Term]()
    powers = _as_powers(term)
    if powers is None:
        return amount, {replace(term, args=tuple(map(simplified, term.args))): 1}
    for base, exponent in powers:
        number, factors = _factors(base)
        if not number and exponent < 0:
            number, factors = Fraction(1), {_ZERO: 1}
        amount *= number**exponent
        exponents.update({factor: n * exponent for factor, n in factors.items()})
    return amount, {factor: n for factor, n in exponents.items() if n}


def _as_powers(term: Term) -> list[tuple[Term, int]] | None:
    if term.op is power and term.args[1].number in range(-4, 5):
        return [(term.args[0], int(term.args[1].number or 0))]
    exponents = {multiply: (1, 1), divide: (1, -1), quotient: (1, -1), negative: (1,), square: (2,)}
    return list(zip(term.args, exponents[term.op])) if term.op in exponents else None


def _product(amount: Fraction, factors: Factors) -> Term:
    above = [_power(factor, n) for factor, n in factors.items() if n > 0]
    below = [_power(factor, -n) for factor, n in factors.items() if n < 0]
    top, bottom = abs(amount).as_integer_ratio()
    if bottom > _LARGEST_DENOMINATOR or top > 10**15:  # Not a fraction that anyone wrote.
        above.insert(0, Term(number=float(abs(amount)) if abs(amount) <= float_info.max else inf))
    else:
        above[:0] = [Term(number=float(top))] * (top != 1)
        below[:0] = [Term(number=float(bottom))] * (bottom != 1)
    result = _multiplied(above or [ONE])
    if below:
        result = _applied(divide, result, _multiplied(below))
    return _applied(negative, result) if amount < 0 else result


def _multiplied(factors: list[Term]) -> Term:
    return reduce(lambda left, right: _applied(multiply, left, right), factors)


def _power(base: Term, exponent: int) -> Term:
    return base if exponent == 1 else _applied(power, base, Term(number=float(exponent)))


def _applied(op: Op, *args: Term) -> Term:
    return Term(op, args, shape=max((arg.shape for arg in args), key=prod))
