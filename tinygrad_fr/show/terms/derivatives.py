"""What happens inside one box, as numbers and as formulas. Both come from the engine's walk."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.node import Node
from ...core.walk import Shares, Sharing, shares
from ...ops.indexing import in_one_piece
from ...ops.products import linear
from ...reading.graph import blame_everywhere
from ..folding import Fold, Folding
from .algebra import ONE, simplified, tidied
from .expression import Expression, Term, term_for, term_of

# In symbols and operations. Past these, a derivative is shown as a number alone.
_LARGEST_RECORDED = 2000
_LARGEST_SHOWN = 50


def passed_through(fold: Fold, blame: Any, sharing: Sharing) -> dict[Node, Any]:
    """The blame that each input of a box gets, when the box itself receives ``blame``."""
    passed: dict[Node, Any] = {}

    def up_to_the_inputs(node: Node, blame: Any) -> Shares:
        for parent, share in sharing(node, blame):
            if parent in fold.nodes:
                yield parent, share
            else:
                passed[parent] = passed[parent] + share if parent in passed else share

    blame_everywhere(fold.nodes[0], blame, up_to_the_inputs)
    return {node: in_one_piece(share) for node, share in passed.items()}


class Formulas:
    """The formulas of one box, written in the names of its inputs."""

    def __init__(self, fold: Fold, folding: Folding, names: Mapping[Node, str]) -> None:
        self._fold = fold
        self._operands: dict[Node, list[Any]] = {}
        for node in reversed(fold.nodes):
            inputs = [
                np.asarray(value).item()
                if source is None
                else self._operands[source][0]
                if source in self._operands
                else Expression.called(names[source], value)
                for source, value in zip(folding.sources(node), node.saved[1:])
            ]
            self._operands[node] = [Expression(_forward(node, inputs), node.saved[0]), *inputs]
        # The rules speak of the result by its name: a(1 − a), not σ(z)(1 − σ(z)).
        box = fold.nodes[0]
        self.value = tidied(self._operands[box][0].term)
        self._operands[box][0] = Expression.called(names[box], box.saved[0])

    def rules(self, blame_name: str) -> dict[Node, Term]:
        """What each input gets, in terms of the blame received."""
        return self._backward(Term(name=blame_name, shape=np.shape(self._fold.nodes[0].saved[0])))

    def slopes(self) -> dict[Node, Term]:
        """The local derivatives: what each input gets when the blame received is 1."""
        return self._backward(ONE)

    def _on_terms(self, node: Node, blame: Any) -> Shares:
        return shares(node, blame, saved=self._operands[node])

    def _backward(self, blame: Term) -> dict[Node, Term]:
        seed = Expression(blame, np.ones_like(self._fold.nodes[0].saved[0]))
        try:
            passed = passed_through(self._fold, seed, self._on_terms)
        except Exception:  # A user's rule may need real numbers. It then shows without a formula.
            return {}
        terms = {node: term_of(share) for node, share in passed.items()}
        short = {n: simplified(tidied(t)) for n, t in terms.items() if t.size <= _LARGEST_RECORDED}
        return {node: term for node, term in short.items() if term.size <= _LARGEST_SHOWN}


def _forward(node: Node, inputs: list[Any]) -> Term:
    assert node.op is not None
    if node.op is linear:  # Its own forward spells it out as Wx + B.
        return term_of(linear.forward(*inputs))
    return term_for(node.op, inputs, node.params, np.shape(node.saved[0]))


def acts_elementwise(rule: Term, blame_name: str) -> bool:
    """Whether a rule only multiplies each element of the blame by a local derivative."""
    if rule.op is None or rule.op.kind == "elementwise":
        return all(acts_elementwise(arg, blame_name) for arg in rule.args)
    return not _mentions(rule, blame_name)


def _mentions(term: Term, name: str) -> bool:
    return term.name == name or any(_mentions(arg, name) for arg in term.args)
