"""A view is the way from a shared memory to some of its elements: a slice, then a transpose...

Its node is recorded when it is first read, and again whenever the memory has changed since.
"""

from __future__ import annotations

from typing import Any

from ..core.mode import mode
from ..core.node import NO_PARAMS, Node
from ..core.op import Op, Params
from ..core.record import record
from ..ops.indexing import ALL, Index, getitem
from .memory import Memory


class View:
    """``op(parent, **params)``; or, with no parent, the whole of ``memory``."""

    __slots__ = ("memory", "node", "op", "params", "parent", "positions", "recording", "version")

    def __init__(
        self,
        memory: Memory,
        positions: Any,
        parent: View | None = None,
        op: Any = None,
        params: Params = NO_PARAMS,
    ) -> None:
        self.memory, self.positions = memory, positions
        self.parent, self.params = parent, params
        self.op: Op = op
        self.recording: bool = parent is None or (parent.recording and mode.recording)
        self.node: Any = None
        self.version = -1

    def peek(self) -> Node:
        """The node, for a question that is not about its numbers."""
        return self.memory.node if self.parent is None else self._refreshed()

    def current(self) -> Node:
        if self.memory.buffer is not None:
            self.memory.absorb(self._region())
        return self._refreshed()

    def locate(self, index: Index) -> Index:
        """The elements of the memory that ``view[index]`` stands for."""
        if self.parent is None:
            return index
        if index is ALL and self.op is getitem:
            return self.parent.locate(self.params["index"])
        return self.memory.index_of(self.positions, index)

    def of(self, array: Any) -> Any:
        """The same view of an array that is laid out as the memory is."""
        steps, view = [], self
        while view.parent is not None:
            steps.append(view)
            view = view.parent
        for step in reversed(steps):
            array = step.op.forward(array, **step.params)
        return array

    def _region(self) -> Index:
        view = self
        while view.parent is not None and view.op is not getitem:
            view = view.parent
        return view.locate(ALL)

    def _refreshed(self) -> Node:
        memory, view, behind = self.memory, self, []
        while view.parent is not None and view.version != memory.version:
            behind.append(view)
            if view._reads_directly():
                break
            view = view.parent
        if view.parent is None:
            memory.settle()
            node = memory.node
        else:
            node = view.node
        for view in reversed(behind):
            node = view._record_from(node)
        return node

    def _reads_directly(self) -> bool:
        """Amid a loop of writes, a slice must not cost a copy of the whole array."""
        is_drafting = self.op is getitem and self.memory.working is not None
        return is_drafting and self.parent.version != self.memory.version  # type: ignore[union-attr]

    def _record_from(self, source: Node) -> Node:
        before, mode.recording = mode.recording, self.recording
        try:
            if self._reads_directly():
                layout = self.parent.positions[self.params["index"]]  # type: ignore[union-attr]
                node = self.memory.read(self.locate(ALL), layout)
            else:
                out = self.op.forward(source.value, **self.params)
                node = record(self.op, (source,), (source.value,), self.params, out)
        finally:
            mode.recording = before
        if self.node is not None:
            node.name = self.node.name
            node.retains |= self.node.retains and self.node.tracked
        self.node, self.version = node, self.memory.version
        return node
