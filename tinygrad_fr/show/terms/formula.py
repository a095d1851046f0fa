"""``tg.formula``: a value or a derivative as a SymPy expression, from the engine's own rules."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...core.graph import ancestors, between
from ...core.node import Node
from ...core.op import Op
from ...core.walk import Shares, shares
from ...extras import require
from ...ops.activations import sigmoid
from ...reading.graph import blame_everywhere, node_of
from ..outline import Outline
from .exact import Exact, TooLargeError, checked, computed, exact
from .shortening import shortened

MOST_NUMBERS = 1000


@np.errstate(all="ignore")
def formula(root: Any, wrt: Any = None, *, expand: bool = False) -> Any:
    """``root``, or its derivative with respect to ``wrt``, as a simplified SymPy expression.

    Each named node stands as a symbol, unless ``expand`` asks for the leaves alone. An element
    of a small tensor is a symbol such as ``w[0]``, and a result of several is a ``sympy.Array``.

    >>> w, x, y = tg.Value(0.5, "w"), tg.Value(2.0, "x"), tg.Value(1.0, "y")
    >>> a = (w * x).sigmoid().named("a")
    >>> tg.formula(nn.BCELoss()(a, y), wrt=w)
    x*(a - y)
    """
    sympy = require("sympy", "symbolic")
    top = node_of(root)
    nodes = ancestors(top)
    if len(nodes) > MOST_NUMBERS or sum(np.size(node.value) for node in nodes) > MOST_NUMBERS:
        raise TooLargeError(f"its graph holds more than {MOST_NUMBERS:,} numbers")
    if wrt is not None and np.size(top.value) != 1:
        raise ValueError(
            f"A derivative needs a root of one number, not shape {np.shape(top.value)}. "
            "Take one element, or the sum."
        )
    outline = Outline(root, wrt, max_boxes=sys.maxsize)
    graph = _OnSymbols(nodes, _names(outline), expand)
    result = graph.derivative(top, outline.wrt.node) if outline.wrt else graph.written_out[top]
    forms = [graph.finished(expression) for expression in result.value.flat]
    return forms[0] if len(forms) == 1 else sympy.Array(forms, result.shape)


class _OnSymbols:
    """The forward pass run again, with symbols in place of the numbers."""

    def __init__(self, nodes: Sequence[Node], names: dict[Node, str], expand: bool) -> None:
        self.written_out: dict[Node, Exact] = {}
        self._operands: dict[Node, list[Any]] = {}
        self._definitions: dict[Any, Any] = {}
        self._passing: dict[Any, Any] = {}  # Symbols that help to simplify, and then give way.
        stands_for: dict[Node | None, Exact] = {}
        for node in nodes:
            if node in names or node.op is sigmoid:
                stands_for[node] = _symbols(names.get(node, "a"), np.shape(node.value))
            if node.op is None:
                self.written_out[node] = exact(stands_for.get(node, node.value))
                continue
            inputs = [stands_for.get(p, value) for p, value in zip(node.inputs, node.saved[1:])]
            with _naming_on_failure(node.op):
                self.written_out[node] = computed(node.op, inputs, node.params)
            if node in stands_for:
                self._define(stands_for[node], self.written_out[node], expand or node not in names)
            self._operands[node] = [stands_for.setdefault(node, self.written_out[node]), *inputs]

    def _define(self, symbols: Exact, definitions: Exact, in_passing: bool) -> None:
        for symbol, definition in zip(symbols.value.flat, definitions.value.flat):
            self._definitions[symbol] = definition
            if in_passing:
                self._passing[symbol] = checked(definition.xreplace(self._passing))

    def finished(self, expression: Any) -> Any:
        sympy = require("sympy", "symbolic")
        short = shortened(expression, self._definitions)
        if short.free_symbols & self._passing.keys():
            short = shortened(checked(short.xreplace(self._passing)), {})
        # The symbols were real so that |x| and max(x, 0) behave. The user's own will be plain.
        return short.xreplace({s: sympy.Symbol(s.name) for s in short.free_symbols})

    def derivative(self, root: Node, target: Node) -> Exact:
        within = between(root, [target])

        def sharing(node: Node, blame: Any) -> Shares:
            if node.op is None:
                return ()
            with _naming_on_failure(node.op):
                return shares(node, blame, within, self._operands[node])

        blames = blame_everywhere(root, exact(np.ones(np.shape(root.value))), sharing)
        return exact(blames.get(target, np.zeros(np.shape(target.value))))


def _names(outline: Outline) -> dict[Node, str]:
    """The nodes that stand as symbols, under the names that their picture gives them."""
    in_course = {node for layer in outline.layers for node in (layer.o, layer.y)}
    return {
        box.node: box.name
        for box in outline.boxes
        if box.node.name or box.node in in_course or box.state_name or box.role == "parameter"
    }


@contextmanager
def _naming_on_failure(op: Op) -> Iterator[None]:
    try:
        yield
    except (TypeError, AttributeError) as error:
        raise TypeError(
            f"The op {op.name!r} cannot run on symbols, so it has no formula. Write its forward "
            f"function and its rules with operators and np.* functions only. ({error})"
        ) from error


def _symbols(name: str, shape: tuple[int, ...]) -> Exact:
    sympy = require("sympy", "symbolic")
    names = [f"{name}{list(index)}" if np.prod(shape) > 1 else name for index in np.ndindex(shape)]
    return Exact(np.array([sympy.Dummy(n, real=True) for n in names], object).reshape(shape))
