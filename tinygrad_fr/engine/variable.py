"""What Value and Tensor have in common: each is a handle on a node of the graph."""

from __future__ import annotations

from typing import Any, TypeVar

from .arraylike import Arithmetic
from .node import Leaf, Node, Source

Self = TypeVar("Self", bound="Variable")


class Variable(Arithmetic):
    __slots__ = ("_node", "_spare")

    _node: Node
    _buffer: Any = None  # A tensor's values while users may write to them; see storage.py.
    _spare: Node  # Set while frozen: the tracked leaf to come back to.

    def _current(self) -> Node:
        """The node, with its value up to date."""
        return self._node

    def _plain(self) -> Any:
        return self._current().value

    def _source(self) -> Source:
        node = self._current()
        return node, node.value

    def _assign(self, value: Any) -> None:
        """Take a value that nobody else will write to."""
        self._node.update(value)

    @classmethod
    def _of(cls: type[Self], node: Node) -> Self:
        handle = object.__new__(cls)
        handle._node = node
        return handle

    @property
    def name(self) -> str | None:
        return self._node.name

    @name.setter
    def name(self, name: str | None) -> None:
        self._node.name = None if name is None else str(name)

    def named(self: Self, name: str) -> Self:
        """Label this node for pictures, explanations and reports, and return it."""
        self.name = name
        return self

    @property
    def is_leaf(self) -> bool:
        """False for a result that blame passes through."""
        return type(self._node) is Leaf or not self._node.tracked

    @property
    def requires_grad(self) -> bool:
        return bool(self._node.tracked)

    @requires_grad.setter
    def requires_grad(self, tracked: bool) -> None:
        node = self._current()
        if bool(tracked) == bool(node.tracked):
            return
        if not self.is_leaf:
            raise RuntimeError("Only a leaf can be frozen. To cut a result loose, use .detach().")
        # Graphs recorded so far keep the node they saw, and so their gradients do not change.
        leaf = (tracked and getattr(self, "_spare", None)) or Leaf(node.value, bool(tracked))
        leaf.name = node.name
        if leaf.value is not node.value:
            leaf.update(node.value)
        self._node = leaf
        if not tracked:
            self._spare = node

    def detach(self) -> Any:
        """A copy with the same value and no history, which blame does not pass through."""
        node = self._current()
        leaf = Leaf(node.value)
        leaf.logits = node.logits and (None, node.logits[1])
        return self._of(leaf)

    def item(self) -> Any:
        """The value as a Python number. No gradient flows through it."""
        raise NotImplementedError

    def _untracked(self, function: str) -> Any:
        if self._node.tracked:
            raise TypeError(
                f"{function} has no gradient rule, and would drop the gradient. Use .data if you "
                "only need the numbers, or give it a rule with tg.define_op."
            )
        return self._plain()

    def _refuse_silent_cut(self) -> None:
        if self._node.tracked:
            raise TypeError(
                f"This {type(self).__name__} requires a gradient, which converting it to a plain "
                "number or array would drop. To keep the gradient, use NumPy's functions (np.exp, "
                "not math.exp; np.stack, not np.array; np.dot(X, w), not X.dot(w)). To only "
                "read the value, use .item() or .data."
            )

    def __float__(self) -> float:
        self._refuse_silent_cut()
        return float(self.item())

    def __int__(self) -> int:
        self._refuse_silent_cut()
        return int(self.item())

    def __bool__(self) -> bool:
        return bool(self._plain())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        node = self._current()
        grad = node.grad.copy() if hasattr(node.grad, "copy") else node.grad
        fields = (type(self), node.value, self.requires_grad, node.name, grad)
        return _copy_without_history, fields, getattr(self, "__dict__", None) or None


def _copy_without_history(
    kind: type[Variable], value: Any, tracked: bool, name: str | None, grad: Any
) -> Variable:
    leaf = Leaf(value, tracked, name)
    leaf.grad = grad
    return kind._of(leaf)
