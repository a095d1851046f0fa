"""Frees the graphs of past training steps, so that keeping old losses costs next to nothing.

Each leaf remembers, weakly, the losses that blamed it. When a later backward pass finds that the
leaf has been updated, those losses belong to the past and let go of their graphs.
"""

import weakref
from collections.abc import Iterable, Sequence

from .node import Leaf, Node

_NEAR_ROOT = 16


def release_outdated(root: Node, leaves: Sequence[Leaf]) -> None:
    """Release what the updates of ``leaves`` have outdated, then remember ``root`` in its turn."""
    old: list[Node] = []
    for leaf in leaves:
        if leaf.updated and leaf.losses:
            for group in leaf.losses:
                while group:
                    if (loss := group.pop()()) is not None:
                        old.append(loss)
    if old:
        in_use = set(_reach([root]))
        outdated = _depending_on_updates([loss for loss in old if loss not in in_use])
        for loss in old:
            if loss in outdated:
                loss.release()

    group = [weakref.ref(node) for node in _scalars_near(root)]
    for leaf in leaves:
        if leaf.updated or leaf.losses is None:
            leaf.updated = False
            leaf.losses = [group]
        else:
            _remember(leaf.losses, group)


def _remember(groups: list[list[weakref.ref[Node]]], group: list[weakref.ref[Node]]) -> None:
    # A leaf that is never updated must not pile up dead references.
    if len(groups) % 64 == 0:
        groups[:] = [kept for kept in groups if any(loss() is not None for loss in kept)]
    groups.append(group)


def _scalars_near(root: Node) -> list[Node]:
    """The root and the scalars just below it: users keep ``loss`` but call ``(loss / n)``."""
    near = [root]
    for node in near:
        for parent in node.inputs:
            if len(near) == _NEAR_ROOT:
                return near
            if parent is not None and parent.depth and not getattr(parent.value, "ndim", 0):
                near.append(parent)
    return near


def _reach(roots: Iterable[Node]) -> list[Node]:
    found = list(roots)
    seen = set(found)
    for node in found:
        for parent in node.inputs:
            if parent is not None and parent not in seen:
                seen.add(parent)
                found.append(parent)
    return found


def _depending_on_updates(losses: Iterable[Node]) -> set[Node]:
    outdated: set[Node] = set()
    for node in sorted(_reach(losses), key=lambda node: node.depth):
        if (isinstance(node, Leaf) and node.updated) or not outdated.isdisjoint(node.inputs):
            outdated.add(node)
    return outdated
