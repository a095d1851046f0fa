"""``tg.formula``: a value or a derivative as a SymPy expression, from the engine's own rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..core.graph import between
from ..core.node import Node
from ..core.op import Op
from ..core.walk import Shares, shares
from ..extras import require
from ..ops.activations import sigmoid
from ..reading.again import run_again, walk_until
from ..reading.graph import node_of
from ..reading.network import Network
from .terms.exact import Exact, TooLargeError, checked, computed, exact
from .terms.shortening import shortened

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
    network = Network(node_of(root))
    top, sizes = network.root, [max(np.size(node.value), 1) for node in network.nodes]
    if sum(sizes) > MOST_NUMBERS:
        raise TooLargeError(f"its graph holds more than {MOST_NUMBERS:,} numbers")
    if wrt is not None and np.size(top.value) != 1:
        raise ValueError(
            f"A derivative needs a root of one number, not shape {np.shape(top.value)}. "
            "Take one element, or the sum."
        )
    graph = _OnSymbols(network, expand)
    result = graph.written_out[top] if wrt is None else graph.derivative(top, network.target(wrt))
    forms = [graph.finished(expression) for expression in result.value.flat]
    return forms[0] if len(forms) == 1 else sympy.Array(forms, result.shape)


class _OnSymbols:
    """The forward pass run again, with a symbol for each node that has a name in its picture."""

    def __init__(self, network: Network, expand: bool) -> None:
        letters = network.layers.letters
        named = [n for n in network.labels if n.name or letters.get(n) != "x"] + network.parameters
        self._named = {n: _symbols(network.names[n], n) for n in named}
        self._expand = expand
        self._definitions: dict[Any, Any] = {}
        self._passing: dict[Any, Any] = {}  # Symbols that help to simplify, and then give way.
        leaves = [node for node in network.nodes if not node.depth]
        self.written_out = {n: exact(self._named.get(n, network.values[n])) for n in leaves}
        self._saved = run_again(network.nodes[len(leaves) :], self._named, self._compute)

    def _compute(self, node: Any, inputs: list[Any]) -> Exact:
        with _naming_on_failure(node.op):
            result = self.written_out[node] = computed(node.op, inputs, node.params)
        if node not in self._named and node.op is not sigmoid:
            return result
        symbols = self._named[node] if node in self._named else _symbols("a", node)
        for symbol, definition in zip(symbols.value.flat, result.value.flat):
            self._definitions[symbol] = definition
            if self._expand or node not in self._named:
                self._passing[symbol] = checked(definition.xreplace(self._passing))
        return symbols

    def finished(self, expression: Any) -> Any:
        sympy = require("sympy", "symbolic")
        short = shortened(expression, self._definitions)
        if short.free_symbols & self._passing.keys():
            short = shortened(checked(short.xreplace(self._passing)), {})
        # The symbols were real so that |x| and max(x, 0) behave. The user's own will be plain.
        return short.xreplace({s: sympy.Symbol(s.name) for s in short.free_symbols})

    def derivative(self, root: Node, target: Node) -> Exact:
        within = between(root, [target])

        def sharing(node: Any, blame: Any) -> Shares:
            with _naming_on_failure(node.op):
                return shares(node, blame, within, self._saved[node])

        blames = walk_until(
            root, exact(np.ones(np.shape(root.value))), sharing, {target}.__contains__
        )
        return exact(blames.get(target, np.zeros(np.shape(target.value))))


@contextmanager
def _naming_on_failure(op: Op) -> Iterator[None]:
    try:
        yield
    except (TypeError, AttributeError) as error:
        raise TypeError(
            f"The op {op.name!r} cannot run on symbols, so it has no formula. Write its forward "
            f"function and its rules with operators and np.* functions only. ({error})"
        ) from error


def _symbols(name: str, node: Node) -> Exact:
    sympy, shape = require("sympy", "symbolic"), np.shape(node.value)
    names = [f"{name}{list(index)}" if np.prod(shape) > 1 else name for index in np.ndindex(shape)]
    return Exact(np.array([sympy.Dummy(n, real=True) for n in names], object).reshape(shape))
