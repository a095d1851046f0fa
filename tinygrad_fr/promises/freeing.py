"""Frees graphs: those of past training steps, and those too deep for Python to free.

Each leaf remembers, weakly, the losses that blamed it. When a later backward pass finds that the
leaf has been updated, those losses belong to the past and let go of their graphs.
"""

import threading
from collections.abc import Sequence
from typing import Any
from weakref import ref

from ..core.graph import computed_from, reachable
from ..core.node import Node

DEEP = 100
_NEAR_ROOT = 16
_SWEEP_EVERY = 1024


def release_outdated(root: Node, leaves: Sequence[Node]) -> None:
    """Release what the updates of ``leaves`` have outdated, and remember ``root`` in its turn."""
    current = _scalars_near(root)
    fresh = current.copy()
    updated = []
    old: list[Node] = []
    examined = None  # A model's leaves all hold the same list, which needs only one look.
    for leaf in leaves:
        losses = leaf.losses
        if not leaf.updated and losses:
            if losses[-1] is not current[-1]:
                _extend(losses, current)
            continue
        if losses is not examined and losses:
            examined = losses
            old += [loss for reference in losses if (loss := reference()) is not None]
        updated.append(leaf)
        leaf.losses = fresh
    if old:
        _release(old, root)
    for leaf in updated:
        leaf.updated = False


def _scalars_near(root: Node) -> list[ref[Node]]:
    """The root and the scalars just below it: users keep ``loss``, but blame ``loss / n``."""
    near = [root]
    for node in near:
        for parent in node.inputs:
            if parent is not None and parent.depth and not getattr(parent.value, "ndim", 0):
                near.append(parent)
        if len(near) > _NEAR_ROOT:
            break
    return list(map(ref, near[_NEAR_ROOT::-1]))


def _extend(losses: list[ref[Node]], current: list[ref[Node]]) -> None:
    # A leaf that is never updated must not pile up dead references.
    if len(losses) % _SWEEP_EVERY < len(current):
        losses[:] = [loss for loss in losses if loss() is not None]
    losses += current


def _release(old: list[Node], root: Node) -> None:
    """Release those of ``old`` that depend on an updated leaf, unless ``root`` still uses them."""
    unused = set(old).difference(reachable([root]))
    nodes = reachable(unused)
    updated = [node for node in nodes if node.updated and not node.depth]
    for loss in unused & computed_from(updated, nodes):
        loss.op = loss.call = loss.shortcut = None
        loss.inputs = loss.saved = ()


class _Dying(threading.local):
    queue: list[Any] | None = None


class DeepInputs(list[Node | None]):
    """The inputs of a node far up a long chain.

    Python frees a chain of objects by recursion. That overflows a small stack, such as a thread's
    or Pyodide's, so these hand their nodes to a queue that is emptied in a loop.
    """

    __slots__ = ()

    def __del__(self, dying: _Dying = _Dying()) -> None:  # noqa: B008
        if dying.queue is not None:
            dying.queue += self
            return
        queue = dying.queue = self[:]
        try:
            self.clear()
            while queue:
                queue.pop()  # May free deep nodes, which add their own inputs.
        finally:
            dying.queue = None
