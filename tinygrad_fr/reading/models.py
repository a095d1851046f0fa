"""Finds the models behind a graph, from the note that each module leaves on its result."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..core.node import Node
from ..nn.module import Module


class ModuleCall(NamedTuple):
    """One call of a module that has no submodules, such as a Linear or a Tanh."""

    module: Module
    label: str  # As printing the model shows it.
    inputs: list[Node]
    output: Node


def state_names(nodes: Sequence[Node]) -> dict[Node, str]:
    """The ``state_dict`` name of each parameter of the models that ``nodes`` went through."""
    return {
        parameter._node: prefix + name
        for prefix, model in _models(nodes).items()
        for name, parameter in model.named_parameters()
    }


def module_calls(nodes: Sequence[Node]) -> Iterator[ModuleCall]:
    paths = {
        id(module): (prefix + name).rstrip(".")
        for prefix, model in _models(nodes).items()
        for name, module in model.named_modules()
    }
    for node in nodes:
        call = node.call
        while call:
            module, inputs, call = call
            if next(module.children(), None) is None:
                label = f"{type(module).__name__}({module.extra_repr()})".removesuffix("()")
                path = paths.get(id(module))
                yield ModuleCall(module, f"({path}) {label}" if path else label, inputs, node)


def _models(nodes: Sequence[Node]) -> dict[str, Module]:
    """The outermost modules, keyed by a prefix for their names: none if there is only one."""
    called = {id(node.call[0]): node.call[0] for node in nodes if node.call}
    inner = {id(sub) for module in called.values() for sub in module.modules() if sub is not module}
    models = [m for key, m in called.items() if key not in inner and list(m.parameters())]
    if len(models) == 1:
        return {"": models[0]}
    return {f"{type(model).__name__.lower()}{n}.": model for n, model in enumerate(models, 1)}
