"""Finds the models behind a graph, so that its nodes need no manual naming."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.node import Call, Node
from .module import Module


class LayerCall(NamedTuple):
    """One call of a module that has no submodules, such as a Linear or a Tanh."""

    name: str  # Its path in the model, such as "0" or "body.1". Empty for a model of one layer.
    module: Module
    inputs: tuple[Node, ...]
    output: Node


def modules_called(nodes: Sequence[Node]) -> list[tuple[Module, tuple[Node, ...], Node]]:
    """Each module call, with its input nodes and its output node, innermost first."""
    calls: list[tuple[Module, tuple[Node, ...], Node]] = []
    for node in nodes:
        if node.call is None:
            continue
        chain = []
        call: Call | None = node.call
        while call is not None:
            module, inputs, call = call
            chain.append((module, tuple(inputs), node))
        calls += reversed(chain)
    return calls


def models_of(nodes: Sequence[Node]) -> dict[str, Module]:
    """The outermost modules, keyed by a prefix for their names: none if there is only one."""
    outermost = (node.call[0] for node in nodes if node.call)
    called = {id(module): module for module in outermost}
    inner = {id(sub) for module in called.values() for sub in module.modules() if sub is not module}
    models = [
        m for key, m in called.items() if key not in inner and any(True for _ in m.parameters())
    ]
    if len(models) == 1:
        return {"": models[0]}
    return {f"{type(model).__name__.lower()}{n}.": model for n, model in enumerate(models, 1)}


def parameter_names(nodes: Sequence[Node]) -> dict[Node, str]:
    """The ``state_dict`` name of each parameter of the models that ``nodes`` went through."""
    return {
        parameter._node: prefix + name
        for prefix, model in models_of(nodes).items()
        for name, parameter in model.named_parameters()
    }


def layer_calls(nodes: Sequence[Node]) -> list[LayerCall]:
    """The layers that ``nodes`` went through, in the order of ``nodes``."""
    paths = {
        id(module): (prefix + name).rstrip(".")
        for prefix, model in models_of(nodes).items()
        for name, module in model.named_modules()
    }
    calls = modules_called(nodes)
    modules = {id(module): module for module, _, _ in calls}
    layers = {key for key, module in modules.items() if next(module.children(), None) is None}
    return [
        LayerCall(paths.get(id(module), ""), module, inputs, output)
        for module, inputs, output in calls
        if id(module) in layers
    ]
