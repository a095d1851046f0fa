"""Nodes far up a long chain, which free their inputs in a loop.

Python frees a chain of objects by recursion. That overflows a small stack, such as a thread's
or Pyodide's, so past a certain depth each dying node hands its inputs to a queue instead.
"""

import threading
from collections.abc import Sequence

from .compact import Compact
from .node import Node, Result

DEEP = 100


class _Dying(threading.local):
    queue: list[Sequence[Node | None]] | None = None


def _free_in_a_loop(node: Node, dying: _Dying = _Dying()) -> None:  # noqa: B008
    if dying.queue is not None:
        dying.queue.append(node.inputs)
        node.release()
        return
    queue = dying.queue = [node.inputs]
    try:
        node.release()
        while queue:
            queue.pop()  # May free deep nodes, which add their own inputs.
    finally:
        dying.queue = None


class DeepResult(Result):
    __slots__ = ()
    __del__ = _free_in_a_loop


class DeepCompact(Compact):
    __slots__ = ()
    __del__ = _free_in_a_loop
