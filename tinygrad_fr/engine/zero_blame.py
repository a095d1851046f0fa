"""Zero blame passes zero, even through an infinite or undefined derivative.

In floating point 0 × ∞ is NaN, so a branch that ``where`` rejected could spoil a whole gradient.
Guarding every rule would be slow. Only a walk that ends in NaN runs again, with these guards.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ops.op import Op, Params, Rule
from .arraylike import plain

_HARMLESS = 0.5  # A point where every built-in op is smooth.


def guarded(op: Op) -> Op:
    """The same op, whose rules give 0 for the terms that nothing is really to blame for."""
    if op.kind == "move" or op.variadic:
        return op
    return op.with_rules(*(rule and _guard(op, rule) for rule in op.rules))


def _guard(op: Op, rule: Rule) -> Rule:
    def guarded_rule(g: Any, *saved: Any, **params: Any) -> Any:
        saved = tuple(np.float64(x) if type(x) is float else x for x in saved)
        share = rule(g, *saved, **params)
        broken = ~np.isfinite(plain(share))
        if not broken.any():
            return share
        if op.kind == "product":
            return _without_unblamed_terms(share, rule, g, saved)
        values = [plain(x) for x in saved]
        innocent = ~_reached(op, rule, plain(g), values, params)
        if op.selects:
            innocent = innocent | (rule(np.ones_like(plain(g)), *values, **params) == 0)
        return np.where(broken & innocent, 0, share)

    return guarded_rule


def _reached(op: Op, rule: Rule, g: Any, saved: Sequence[Any], params: Params) -> Any:
    """Which elements of the share depend on some blame that is not zero."""
    if op.kind == "elementwise":
        return np.not_equal(g, 0)
    # Mark such blame with NaN, and see where the rule carries the marks.
    harmless = [np.full_like(x, _HARMLESS) if _is_float(x) else x for x in saved]
    return np.isnan(rule(np.where(g == 0, 0, np.nan), *harmless, **params))


def _without_unblamed_terms(share: Any, rule: Rule, g: Any, saved: Sequence[Any]) -> Any:
    """A matrix product sums blamed and unblamed terms together, so redo it without the latter."""
    bad = [~np.isfinite(plain(x)) for x in saved]
    repaired = rule(g, *(np.where(mask, 0, x) for mask, x in zip(bad, saved)))
    spoilt = rule(np.not_equal(plain(g), 0) * 1.0, *(mask * 1.0 for mask in bad)) > 0
    return np.where(spoilt, share, repaired)


def _is_float(x: Any) -> bool:
    return bool(np.asarray(x).dtype.kind == "f")
