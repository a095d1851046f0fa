"""``tg.formula``: a value or a derivative as a SymPy expression, from the engine's own rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.blame import shares_of
from ..engine.graph import ancestors, between
from ..engine.inspection import node_of
from ..engine.node import Node
from ..engine.walk import walk
from ..extras import require
from ..nn.naming import parameter_names
from ..viz.layers import layers_of
from ..viz.names import course_names, names_for
from ..viz.outline import find_target
from .exact import Exact, TooLargeError, computed, exact
from .shortening import shortened

MOST_NUMBERS = 1000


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
    target = None if wrt is None else find_target(wrt, nodes, parameter_names(nodes))
    if target and np.size(top.value) != 1:
        raise ValueError(
            f"A derivative needs a root of one number, not shape {np.shape(top.value)}. "
            "Take one element, or the sum."
        )
    if len(nodes) > MOST_NUMBERS or sum(np.size(node.value) for node in nodes) > MOST_NUMBERS:
        raise TooLargeError(f"its graph holds more than {MOST_NUMBERS:,} numbers")

    graph = _OnSymbols(nodes, expand)
    result = graph.derivative(top, target) if target else graph.written_out[top]
    # The symbols were real so that |x| and max(x, 0) behave. The user's own will be plain.
    forms = [shortened(item, graph.definitions) for item in result.value.flat]
    forms = [f.xreplace({s: sympy.Symbol(s.name) for s in f.free_symbols}) for f in forms]
    return forms[0] if len(forms) == 1 else sympy.Array(forms, result.shape)


class _OnSymbols:
    """The forward pass run again, with symbols in place of the numbers."""

    def __init__(self, nodes: Sequence[Node], expand: bool) -> None:
        self.written_out: dict[Node, Exact] = {}
        self.definitions: dict[Any, Any] = {}
        self._operands: dict[Node, list[Any]] = {}
        state_names = parameter_names(nodes)
        named = [
            n for n in nodes if (n.name and not expand) or (not n.depth and (n.name or n.tracked))
        ]
        course = course_names(nodes[-1], nodes, layers_of(nodes), lambda node: node.inputs)
        symbols = {
            node: _symbols(name, np.shape(node.value))
            for node, name in names_for(named, state_names | course).items()
        }
        for node in nodes:
            if node.op is None:
                self.written_out[node] = symbols[node] if node in symbols else exact(node.value)
                continue
            inputs = [
                symbols[parent]
                if parent in symbols
                else self.written_out[parent]
                if parent and parent.depth
                else value
                for parent, value in zip(node.inputs, node.saved[1:])
            ]
            out = self.written_out[node] = _checked(
                node, lambda: computed(node.op, inputs, node.params)
            )
            if node in symbols:
                self.definitions.update(zip(symbols[node].value.flat, out.value.flat))
            self._operands[node] = [symbols[node] if node in symbols else out, *inputs]

    def derivative(self, root: Node, target: Node) -> Exact:
        within = between(root, [target])

        def sharing(node: Node, blame: Any) -> Any:
            if node.op is None:
                return ()
            shares = _checked(
                node, lambda: shares_of(node, blame, within, self._operands.__getitem__)
            )
            return [(p, exact(s) if isinstance(s, np.ndarray) else s) for p, s in shares]

        blames = dict(walk(root, exact(np.ones(np.shape(root.value))), sharing))
        return exact(blames.get(target, np.zeros(np.shape(target.value))))


def _checked(node: Node, compute: Any) -> Any:
    try:
        return compute()
    except (TypeError, AttributeError) as error:
        raise TypeError(
            f"The op {node.op and node.op.name!r} cannot run on symbols, so it has no formula. Write its "
            f"forward function and its rules with operators and np.* functions only. ({error})"
        ) from error


def _symbols(name: str, shape: tuple[int, ...]) -> Exact:
    sympy = require("sympy", "symbolic")
    names = [f"{name}{list(index)}" if np.prod(shape) > 1 else name for index in np.ndindex(shape)]
    return Exact(np.array([sympy.Symbol(n, real=True) for n in names], object).reshape(shape))
