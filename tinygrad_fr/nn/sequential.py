"""``Sequential``: layers applied one after the other."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from numpy import ndarray

from ..engine.node import NO_PARAMS, Node
from ..engine.recording import record, record_compact, source_of
from ..engine.tensor import Tensor
from ..ops.activations import relu, sigmoid
from ..ops.elementwise import tanh
from ..ops.products import linear
from .inputs import fits_linear
from .layers import Linear, ReLU, Sigmoid, Tanh
from .module import Module

_OP_OF = {Linear: linear, Tanh: tanh, Sigmoid: sigmoid, ReLU: relu}


class Sequential(Module):
    """Layers applied one after the other. Give a dict to name them.

    >>> nn.Sequential(nn.Linear(2, 1), nn.Sigmoid())
    Sequential(
      (0): Linear(2, 1)
      (1): Sigmoid()
    )
    """

    def __init__(self, *layers: Any) -> None:
        if len(layers) == 1 and isinstance(layers[0], (list, tuple)):
            layers = tuple(layers[0])
        named = len(layers) == 1 and isinstance(layers[0], Mapping)
        self._layers: dict[str, Module] = {}
        for name, layer in layers[0].items() if named else enumerate(layers):
            self._layers[str(name)] = _checked_layer(layer)

    def forward(self, x: Any) -> Any:
        node = None  # What the last layer gave, if no Tensor has been made for it yet.
        for layer in self._layers.values():
            if result := _record_directly(layer, node, x):
                node, x = result, result.value
            else:
                node, x = None, layer(x if node is None else Tensor._of(node))
        return x if node is None else Tensor._of(node)

    def append(self, layer: Module) -> Sequential:
        number = next(str(n) for n in itertools.count(len(self)) if str(n) not in self._layers)
        self._layers[number] = _checked_layer(layer)
        return self

    def _members(self) -> Iterator[tuple[str, Any]]:
        return ((name.removeprefix("_layers."), member) for name, member in super()._members())

    def __getitem__(self, key: int | slice | str) -> Any:
        if isinstance(key, slice):
            return Sequential(dict(list(self._layers.items())[key]))
        return self._layers[key] if isinstance(key, str) else list(self)[key]

    def __setitem__(self, position: int, layer: Module) -> None:
        self._layers[list(self._layers)[position]] = _checked_layer(layer)

    def __iter__(self) -> Iterator[Module]:
        return iter(self._layers.values())

    def __len__(self) -> int:
        return len(self._layers)


def _checked_layer(layer: Any) -> Module:
    if not isinstance(layer, Module):
        hint = f" Did you mean {layer.__name__}()?" if isinstance(layer, type) else ""
        raise TypeError(f"Sequential takes layers such as nn.Tanh(), not {layer!r}.{hint}")
    return layer


def _record_directly(layer: Any, node: Node | None, x: Any) -> Node | None:
    """The node of ``layer(x)`` in the commonest cases, where a call would cost more than the op."""
    op = _OP_OF.get(type(layer))
    if op is None or "forward" in layer.__dict__:
        return None
    if op is not linear:
        if node is None or not node.tracked:
            return None
        result: Node = record_compact(op, node, x, None, None, op.forward(x), False)
    else:
        weight, bias = layer.weight, layer.bias
        if bias is None or weight._buffer is not None or bias._buffer is not None:
            return None
        if node is None:
            if type(x) is not ndarray and type(x) is not Tensor:
                return None
            node, x = source_of(x)
        weight, bias = weight._node, bias._node
        W, b = weight.value, bias.value
        if not fits_linear(x, W, b):
            return None
        result = record(op, (node, weight, bias), (x, W, b), NO_PARAMS, op.forward(x, W, b))
    if result.depth:
        result.call = (layer, [node] if node else [], None)
    return result
