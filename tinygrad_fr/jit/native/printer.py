"""Prints a nest of fused statements as Python loops that Numba and LLVM can vectorise."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import numpy as np

from ..program import OPERATORS, indent
from .fusion import Nest
from .statements import (
    VECTOR,
    Expression,
    Indirect,
    Literal,
    Region,
    Statement,
    View,
    padded,
    parts_of,
)

# Defined in elementary.py, for each float dtype.
VECTORISED = ("exp", "tanh", "log", "log1p", "logaddexp")

_SHORT = range(16, 65)

_TEMPLATES = {
    **{name: f"({{0}} {operator} {{1}})" for name, operator in OPERATORS.items()},
    "negative": "(-{0})",
    "square": "square({0})",
    "reciprocal": "(one_{dtype} / {0})",
    "absolute": "abs({0})",
    "astype": "np.{dtype}({0})",
    "where": "select({0}, {1}, {2})",
    "maximum": "maximum({0}, {1})",
    "minimum": "minimum({0}, {1})",
}
_COMBINE = {
    "sum": "accumulate({}, {})",
    "prod": "{} * {}",
    "max": "maximum({}, {})",
    "min": "minimum({}, {})",
}


def _neutral(reduction: str, dtype: np.dtype[Any]) -> Any:
    if reduction in ("sum", "prod") or dtype.kind == "b":
        return dtype.type(reduction in ("prod", "min"))
    low, high = (
        (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    )
    return dtype.type(low if reduction == "max" else high)


class NestPrinter:
    """``literals`` collects the constants used; only the regions in ``needed`` are stored."""

    def __init__(
        self, nest: Nest, tag: str, needed: Container[Region], literals: dict[str, Any]
    ) -> None:
        self.tag = tag
        self.needed = needed
        self.literals = literals
        self.shape = nest[0].written.shape
        self.counters = [f"i{axis}{tag}" for axis in range(len(self.shape))]
        self.length = _inner_length(nest)
        self.known: dict[Any, str] = {}  # Elements and offsets that are already in a variable.
        self.setup: list[str] = []
        self.before: list[str] = []  # Around the innermost loop.
        self.after: list[str] = []
        self.inside: list[str] = []
        self.stores: list[str] = []
        for statement in nest:
            self._statement(statement)

    def lines(self) -> list[str]:
        body = self.inside + self.stores
        if not self.shape:
            return self.before + body
        # LLVM unrolls a short loop of known length, and then no longer vectorises it.
        length = f"{self.length} + unknown_zero" if self.length in _SHORT else self.length
        inner = f"for {self.counters[-1]} in range({length}):"
        body = [*self.before, inner, *indent(body), *self.after]
        return self.setup + _loops(self.counters[:-1], self.shape, body)

    def _statement(self, statement: Statement) -> None:
        target, reduction = statement.target, statement.reduction
        value = self._expression(statement.value)
        if isinstance(target, Indirect):
            self.stores.append(f"{self._indirect(target)} += {value}")
        elif reduction is None or not self.shape:
            self.known[target] = self._variable(value, self.inside)
            if target.region in self.needed:
                self.stores.append(f"{self._element(target)} = {self.known[target]}")
        else:
            self._reduce(target, value, reduction)

    def _reduce(self, target: View, value: str, reduction: str) -> None:
        combine = _COMBINE[reduction].format
        neutral = self._literal(_neutral(reduction, target.region.dtype))
        element = self._element(target)
        revisited = 0 in target.strides[:-1]
        if revisited:
            axes = [axis for axis, stride in enumerate(target.strides) if stride]
            lengths = [(*self.shape[:-1], self.length)[axis] for axis in axes]
            counters = [f"j{axis}_{len(self.setup)}{self.tag}" for axis in axes]
            offset = _offset([target.strides[axis] for axis in axes], counters)
            self.setup += _loops(counters, lengths, [f"{_at(target.region, offset)} = {neutral}"])
        if target.strides[-1]:
            self.stores.append(f"{element} = {combine(_read(element, target), value)}")
            return
        if self.length != self.shape[-1]:
            value = f"select({self.counters[-1]} < {self.shape[-1]}, {value}, {neutral})"
        total = self._variable(neutral, self.before)
        self.inside.append(f"{total} = {combine(total, value)}")
        total = combine(_read(element, target), total) if revisited else total
        self.after.append(f"{element} = {total}")

    def _expression(self, expression: Expression) -> str:
        if isinstance(expression, View):
            if expression not in self.known:
                element = _read(self._element(expression), expression)
                self.known[expression] = self._variable(element, self._place(expression))
            return self.known[expression]
        if isinstance(expression, Literal):
            return self._literal(expression.value)
        if isinstance(expression, Indirect):
            return _read(self._indirect(expression), expression.view)
        op, operands, dtype = expression
        printed = [self._expression(operand) for operand in operands]
        if op in VECTORISED:
            return f"{op}_{dtype}({', '.join(printed)})"
        # Python's operators make integers of booleans, where NumPy's functions do not.
        if op in _TEMPLATES and not (dtype.kind == "b" and op in ("add", "multiply")):
            return _TEMPLATES[op].format(*printed, dtype=dtype)
        return f"np.{op}({', '.join(printed)})"

    def _place(self, view: View) -> list[str]:
        return self.inside if view.strides and view.strides[-1] else self.before

    def _offset(self, view: View) -> str:
        if not any(view.strides):
            return ""
        if view.strides not in self.known:
            offset = _offset(view.strides, self.counters)
            simple = offset.isidentifier()
            self.known[view.strides] = (
                offset if simple else self._variable(offset, self._place(view))
            )
        return self.known[view.strides]

    def _element(self, view: View) -> str:
        return _at(view.region, self._offset(view))

    def _indirect(self, element: Indirect) -> str:
        jump = f"{self._expression(element.position)} * {element.stride}"
        return _at(
            element.view.region, " + ".join(filter(None, [self._offset(element.view), jump]))
        )

    def _variable(self, value: str, place: list[str]) -> str:
        name = f"v{len(self.before) + len(self.inside)}{self.tag}"
        place.append(f"{name} = {value}")
        return name

    def _literal(self, value: Any) -> str:
        name = f"{value.dtype}_{value}".replace("-", "minus").replace(".", "_")
        self.literals[name] = value
        return name


def _inner_length(nest: Nest) -> int:
    """Run over the padding too where that is safe, as a loop of whole vectors has no slow tail."""
    if not nest[0].written.shape:
        return 1
    length = nest[0].written.shape[-1]
    for statement in nest:
        written = statement.written
        if (
            any(isinstance(x, Indirect) for x in (statement.target, *parts_of(statement.value)))
            or any(view.strides[-1] > 1 for view in (written, *statement.reads()))
            or (written.strides[-1] and not written.region.padded)
        ):
            return length
    return padded(length) if length > VECTOR else length


def _offset(strides: Any, counters: list[str]) -> str:
    terms = [
        name if stride == 1 else f"{name} * {stride}"
        for name, stride in zip(counters, strides)
        if stride
    ]
    return " + ".join(terms)


def _at(region: Region, offset: str) -> str:
    terms = [offset, str(region.offset or ""), f"step * {region.per_step}" * bool(region.per_step)]
    return f"{region.pointer}[{' + '.join(filter(None, terms)) or 0}]"


def _read(element: str, view: View) -> str:
    return f"({element} != 0)" if view.region.dtype.kind == "b" else element


def _loops(counters: list[str], lengths: Any, body: list[str]) -> list[str]:
    for counter, length in reversed(list(zip(counters, lengths))):
        body = [f"for {counter} in range({length}):", *indent(body)]
    return body
