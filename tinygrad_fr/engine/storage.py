"""Lets users write into a tensor's array without ever disturbing a recorded graph.

Nodes never see a write. ``.data`` lends out a private buffer instead, and before the tensor is
next used, whatever the buffer holds becomes the node's new value.
"""

from __future__ import annotations

import weakref
from typing import Any, TypeVar

import numpy as np

from .node import Node
from .variable import Variable

Self = TypeVar("Self", bound="Stored")


class Stored(Variable):
    __slots__ = ("__weakref__", "_buffer", "_loan", "_view")

    _buffer: Any  # When not None, it is the truth, and the node's value may be behind.
    _loan: weakref.ref[Any] | None
    _view: Any  # See views.py.

    @classmethod
    def _of(cls: type[Self], node: Node) -> Self:
        handle = object.__new__(cls)
        handle._node = node
        handle._buffer = handle._loan = handle._view = None
        return handle

    def _writable(self) -> Any:
        if self._buffer is None:
            self._buffer = np.array(self._node.value)
        return self._buffer

    def _lent(self) -> Any:
        """The array that was lent out, if it or any view of it is still alive."""
        return None if self._loan is None else self._loan()

    def _lend(self) -> Any:
        lent = self._lent()
        if lent is None:
            # Through a memoryview, views of the loan keep the loan alive, not just the buffer.
            lent = np.asarray(self._writable().data)
            self._loan = weakref.ref(lent)
        return lent

    def _current(self) -> Node:
        node, buffer = self._node, self._buffer
        if buffer is not None:
            on_loan = self._lent() is not None
            if node.value is buffer or not _identical(buffer, node.value):
                node.update(buffer.copy() if on_loan else buffer)
            if not on_loan:
                self._buffer = self._loan = None
        return node

    def _plain(self) -> Any:
        return self._node.value if self._buffer is None else self._buffer

    def _assign(self, value: Any) -> None:
        self._node.update(value)
        if self._buffer is not None:
            self._refresh_loan()

    def _refresh_loan(self) -> None:
        """After the node's value has changed, let those who hold ``.data`` see it."""
        lent, value = self._lent(), self._node.value
        if lent is not None and isinstance(value, (np.ndarray, np.generic)):
            if lent.dtype == value.dtype:
                self._buffer[...] = value
                return
            lent.flags.writeable = False  # It is cut off, so a write to it must not pass unseen.
        self._buffer = self._loan = None


def _identical(first: Any, second: Any) -> bool:
    bits = f"u{first.itemsize}"  # Unlike floats, bits tell −0 from 0 and find NaN equal to itself.
    return bool((first.view(bits) == np.asarray(second).view(bits)).all())
