"""The record that declares an operation, and the hook by which operands take over a call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal

Rule = Callable[..., Any]
Params = dict[str, Any]
Kind = Literal["elementwise", "reduction", "move", "product", "loss", "other"]


class Operand:
    """Something that wants to know which ops are applied to it, instead of being computed on."""

    __slots__ = ()

    _rank = 0  # Among several operands, the highest rank handles the call.

    def _apply(self, op: Op, operands: Sequence[Any], params: Params) -> Any:
        raise NotImplementedError


class Op:
    """An operation: how to compute it, and how it passes blame to each of its inputs.

    A rule is ``rule(g, out, *inputs, **params)``, where ``g`` is the blame the result received.
    It returns that input's share, and may leave it broadcast. Rules use only operators, ``np.*``
    functions and other ops, and never branch on a value, so one rule serves floats, arrays and
    nodes alike.

    Args:
        rules: one per input, ``None`` for an input that takes no blame. An op with no rule at
            all, such as a comparison, gives plain results.
        symbol: how to write the op, with ``{0}``, ``{1}``... standing for the inputs.
        kind: a ``"move"`` only rearranges elements; a ``"product"`` is linear in each input.
        on_floats: a quicker ``forward`` for Python floats, which may raise where NumPy would
            return infinity or NaN.
        selects: the op picks among its inputs, so a zero derivative means "not picked".
        variadic: the op takes any number of inputs, and its one rule returns all the shares.
        fitting: its shares always have their input's shape and dtype, so need no checking.
    """

    __slots__ = (
        "fitting",
        "forward",
        "kind",
        "name",
        "on_floats",
        "pairwise",
        "rules",
        "selects",
        "symbol",
        "variadic",
    )

    def __init__(
        self,
        name: str,
        forward: Callable[..., Any],
        *rules: Rule | None,
        symbol: str | None = None,
        kind: Kind = "elementwise",
        on_floats: Callable[..., float] | None = None,
        selects: bool = False,
        variadic: bool = False,
        fitting: bool = False,
    ) -> None:
        self.name = name
        self.forward = forward
        self.rules: tuple[Any, ...] = rules
        self.symbol = symbol
        self.kind = kind
        self.on_floats = on_floats
        self.selects = selects
        self.variadic = variadic
        self.fitting = fitting
        self.pairwise = kind == "elementwise" and len(rules) in (1, 2)

    def __call__(self, *operands: Any, **params: Any) -> Any:
        host = None
        for operand in operands:
            if isinstance(operand, Operand) and (host is None or operand._rank > host._rank):
                host = operand
        if host is None:
            return self.forward(*operands, **params)
        return host._apply(self, operands, params)

    def with_rules(self, *rules: Rule | None) -> Op:
        """The same op with other rules, for a walk that passes blame differently."""
        return Op(self.name, self.forward, *rules, kind=self.kind, variadic=self.variadic)

    def __repr__(self) -> str:
        return f"<op {self.name}>"
