"""The record that declares an operation."""

from collections.abc import Callable
from typing import Any, Literal

Rule = Callable[..., Any]
Params = dict[str, Any]
Kind = Literal["elementwise", "reduction", "move", "product", "matrix", "loss", "other"]


def priority(x: Any) -> int:
    """0 for a plain number or array. Of several operands, the highest handles an op's call."""
    return getattr(x, "_priority", 0)


class Op:
    """An operation: how to compute it, and how it passes blame to each of its inputs.

    A rule is ``rule(g, out, *inputs, **params)``, where ``g`` is the blame the result received.
    It returns that input's share, and may leave it broadcast. Rules use only operators, ``np.*``
    functions and other ops, and never branch on a value or a type, so one rule serves floats,
    arrays, tensors and symbols alike.

    Args:
        rules: one per input, ``None`` for an input that takes no blame. An op with no rule at
            all, such as a comparison, gives plain results.
        symbol: how to write the op, with ``{0}``, ``{1}``... standing for the inputs.
        kind: a ``"move"`` only rearranges elements; a ``"product"`` is linear in each input;
            a ``"matrix"`` op takes its matrices as wholes.
        on_floats: ``forward`` for Python floats. It may raise where NumPy gives infinity or NaN.
        views: in NumPy, the result may share the input's memory.
        variadic: the op takes any number of inputs, and its one rule returns all the shares.
    """

    __slots__ = ("forward", "kind", "name", "on_floats", "rules", "symbol", "variadic", "views")

    def __init__(
        self,
        name: str,
        forward: Callable[..., Any],
        *rules: Rule | None,
        symbol: str | None = None,
        kind: Kind = "elementwise",
        on_floats: Callable[..., Any] | None = None,
        views: bool = False,
        variadic: bool = False,
    ) -> None:
        self.name = name
        self.forward = forward
        self.rules: tuple[Any, ...] = rules
        self.symbol = symbol
        self.kind = kind
        self.on_floats = on_floats
        self.views = views
        self.variadic = variadic

    def __call__(self, *operands: Any, **params: Any) -> Any:
        host, highest = None, 0
        for operand in operands:
            if (rank := getattr(operand, "_priority", 0)) > highest:
                host, highest = operand, rank
        if host is None:
            return self.forward(*operands, **params)
        return host._apply(self, operands, params)

    def __repr__(self) -> str:
        return f"<op {self.name}>"
