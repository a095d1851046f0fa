"""Runs the walk for those who want its results, and keeps the promises that go with it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from ..ops.activations import sigmoid
from ..ops.quiet import quietly
from .arraylike import plain
from .compact import Compact
from .node import Node, Shares, apply_rules
from .walk import blame_everywhere, walk
from .zero_blame import guarded

Blames = dict[Node, Any]
Operands = Callable[[Node], Sequence[Any]]


def with_zero_blame_rule(attempt: Callable[..., Blames], *arguments: Any) -> Blames:
    """``attempt(*arguments, careful)``: quickly at first, and carefully if that gives a NaN."""
    try:
        found = quietly(attempt, *arguments, False)
        if not _has_nan(found.values()):
            return found
    except ArithmeticError:  # Python floats raise where NumPy's give infinity.
        pass
    return quietly(attempt, *arguments, True)


def blame_leaves(root: Node, seed: Any, careful: bool) -> Blames:
    """The blame of the leaves. The other nodes that retain theirs get it in ``.grad``."""
    reported: Blames = {}

    def keep(node: Node, blame: Any) -> None:
        if node.shortcut:
            a: Any = node.inputs[0]
            if a.retains or a.op is not sigmoid:
                _report(node, blame, {x for x in bypassed(node) if x.retains}, None, reported)
        node.grad = blame + reported.pop(node) if node in reported else blame

    leaves = walk(root, seed, _carefully if careful else None, keep)
    for node, blame in reported.items():
        node.grad = blame
    return leaves


def blame_targets(
    root: Node,
    seed: Any,
    targets: Collection[Node],
    within: Container[Node] | None = None,
    operands: Operands | None = None,
    careful: bool = False,
) -> Blames:
    """The blame of each target that ``root`` depends on.

    Args:
        within: if given, blame is only passed to these nodes.
        operands: gives what a node's rules run on, in place of its saved values.
    """
    found: Blames = {}
    intermediate = any(target.depth for target in targets)

    def sharing(node: Node, blame: Any) -> Shares:
        if intermediate and node in targets:
            found[node] = found[node] + blame if node in found else blame
        if intermediate and node.shortcut:
            _report(node, blame, {x for x in bypassed(node) if x in targets}, operands, found)
        if type(node) is Compact and not (careful or operands):
            # Here a share too many costs less than asking which ones are needed.
            return node.shares(blame) if within is None or node in within else ()
        return shares_of(node.shortcut or node, blame, within, operands, careful)

    as_usual = within is None and not (intermediate or operands or careful)
    for leaf, blame in walk(root, seed, None if as_usual else sharing).items():
        if leaf in targets:
            found[leaf] = blame
    return found


def shares_of(
    node: Node,
    blame: Any,
    within: Container[Node] | None = None,
    operands: Operands | None = None,
    careful: bool = False,
) -> Shares:
    """The shares that a node's own rules give, whether or not it has a shortcut."""
    inputs = node.inputs if within is None else [p if p in within else None for p in node.inputs]
    op = guarded(node.op) if careful and node.op else node.op
    return apply_rules(op, blame, inputs, operands(node) if operands else node.saved, node.params)


def bypassed(loss: Node) -> set[Node]:
    """The nodes that a loss's shortcut skips: its sigmoids, and any rearranging after them."""
    skipped: set[Node] = set()
    pending = [loss.inputs[0]]
    while pending:
        node = pending.pop()
        if node is not None and node.depth and node not in skipped:
            skipped.add(node)
            if node.op is not sigmoid:
                pending += node.inputs
    return skipped


def down_to_sigmoids(
    loss: Node, start: Node, seed: Any, operands: Operands | None = None
) -> Blames:
    """Pass blame from ``start`` through the nodes that ``loss`` bypasses, and no further."""
    skipped = bypassed(loss)

    def sharing(node: Node, blame: Any) -> Shares:
        return () if node.op is sigmoid else shares_of(node, blame, skipped, operands, careful=True)

    return blame_everywhere(start, seed, sharing)


def _report(
    loss: Node, blame: Any, asked: set[Node], operands: Operands | None, found: Blames
) -> None:
    """Find ∂L/∂a for whoever asks at ``a``. It goes no further: z has its share already."""
    for node, share in down_to_sigmoids(loss, loss, blame, operands).items() if asked else ():
        if node in asked:
            found[node] = found[node] + share if node in found else share


def _carefully(node: Node, blame: Any) -> Shares:
    return shares_of(node.shortcut or node, blame, careful=True)


def _has_nan(blames: Iterable[Any]) -> bool:
    for blame in blames:
        if type(blame) is ndarray and blame.size:
            blame = blame.item(blame.argmax())  # The quickest test: argmax stops at a NaN.
        elif not isinstance(blame, float):
            blame = np.max(plain(blame), initial=0)
        if blame != blame:
            return True
    return False
