"""An operand that writes down what is done to it. Running a rule on it gives the rule's formula."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from ...core.op import Op, Params
from ...numpy.conversion import plain
from ...numpy.stand_in import StandIn
from ...ops.indexing import getitem, scatter, setitem
from ...text.numbers import number


@dataclass(frozen=True)
class Term:
    """A formula: ``op`` applied to ``args``, or else just a ``name`` or a ``number``."""

    op: Op | None = None
    args: tuple[Term, ...] = ()
    name: str | None = None
    number: float | None = None
    settings: tuple[str, ...] = ()  # The op's index or axis, as Python would write it.
    token: object = None  # Tells apart two terms that are written alike but may differ.
    shape: tuple[int, ...] = field(default=(), compare=False)

    @cached_property
    def size(self) -> int:
        return 1 + sum(arg.size for arg in self.args)


class Shaped(StandIn):
    """An operand that stands for an array, and answers questions about that array's shape."""

    __slots__ = ("value",)

    value: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(np.shape(self.value))

    @property
    def dtype(self) -> Any:
        return np.asarray(self.value).dtype

    def _untracked(self, function: str) -> NoReturn:
        raise TypeError(f"{function} works on numbers only, and has no formula.")

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        self._untracked("np.asarray")

    def __bool__(self) -> NoReturn:
        self._untracked("A test with `if`")


class Expression(Shaped):
    """A term, and the numbers it comes to."""

    __slots__ = ("term",)

    def __init__(self, term: Term, value: Any) -> None:
        self.term = term
        self.value = np.asarray(value)

    @classmethod
    def called(cls, name: str, value: Any) -> Expression:
        return cls(Term(name=name, shape=np.shape(value)), value)

    def _plain(self) -> Any:
        return self.value

    def _apply(self, op: Op, operands: Sequence[Any], params: Params) -> Expression:
        value = op.forward(*map(plain, operands), **params)
        return Expression(term_for(op, operands, params, np.shape(value)), value)


def term_for(op: Op, operands: Sequence[Any], params: Params, shape: tuple[int, ...]) -> Term:
    args, token = tuple(map(term_of, operands)), object() if params else None
    return Term(op, args, settings=_settings(op, params, shape), token=token, shape=shape)


def term_of(operand: Any) -> Term:
    if isinstance(operand, Expression):
        return operand.term
    array = np.asarray(operand)
    if not array.ndim or (array.size and np.all(array == array.flat[0])):
        return Term(number=float(array.flat[0]))
    return Term(name=_sketch(array), token=object(), shape=array.shape)


def _sketch(array: Any) -> str:
    if array.ndim != 1 or not array.size or array.dtype == bool:
        return "[…]"
    items = [number(x) for x in (array if array.size <= 3 else array[[0, -1]])]
    return "[" + (", " if array.size <= 3 else ", …, ").join(items) + "]"


def _settings(op: Op, params: Params, shape: tuple[int, ...]) -> tuple[str, ...]:
    if op in (getitem, setitem, scatter):
        indices = params["indices"] if op is scatter else [params["index"]]
        return tuple("[" + ", ".join(map(_index_part, index)) + "]" for index in indices)
    if "args" in params or params.get("offset"):  # Of np.roll and its kin, as they were given.
        named = [f"{key}={_index_part(x)}" for key, x in params.items() if key != "args"]
        return (*map(_index_part, params.get("args", ())), *named)
    axis = params.get("axis")
    if isinstance(axis, tuple) and len(axis) == 1:
        axis = axis[0]
    matters = isinstance(axis, (int, tuple)) and axis != -1 and np.prod(shape) > 1
    return (f"axis={axis}",) if matters else ()


def _index_part(part: Any) -> str:
    if isinstance(part, slice):
        bounds = ("" if n is None else str(n) for n in (part.start, part.stop, part.step))
        return ":".join(bounds).removesuffix(":")
    if isinstance(part, (list, np.ndarray)) and np.ndim(part):
        return _sketch(np.asarray(part))
    return "…" if part is Ellipsis else str(part)
