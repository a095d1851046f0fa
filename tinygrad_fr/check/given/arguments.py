"""Takes a function's arguments apart, so that it can be called on nodes or at a nearby point."""

import inspect
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.mode import no_grad
from ...core.node import Node
from ...core.tensor import Tensor
from ...core.value import Value
from ...core.variable import Variable
from ...numpy.conversion import as_operand, plain
from ...transforms.trees import Path, flatten, paths


@dataclass(eq=False)
class Input:
    """A number or an array somewhere in the arguments."""

    name: str
    path: Path  # The argument's position, then the keys and positions inside it.
    original: Any

    def __post_init__(self) -> None:
        numbers = np.array(plain(self.original))
        self.dtype = numbers.dtype
        self.is_number = not isinstance(self.original, (np.ndarray, Tensor)) and not numbers.ndim
        self.value = numbers.astype(np.float64)
        self.variable = self.as_variable(self.value, tracked=True).named(self.name)

    @property
    def node(self) -> Node:
        return self.variable._node

    def as_variable(self, value: Any, tracked: bool = False) -> Variable:
        return Value(value, requires_grad=tracked) if self.is_number else Tensor(value, tracked)

    def as_numbers(self, value: Any) -> Any:
        return np.float64(value) if self.is_number else np.array(value)


class Call:
    """``f(*args)``. Each call gets its own copy of the arguments, in float64."""

    def __init__(self, f: Callable[..., Any], args: Sequence[Any]) -> None:
        self.f = f
        self.args = [_with_arrays(argument) for argument in args]
        self.names = _argument_names(f, len(args))
        numeric = {path: leaf for path, leaf in paths(self.args) if _is_numeric(leaf)}
        # A key such as "W1" is name enough, unless something else has it too.
        uses = Counter([*self.names, *(path[1] for path in numeric if len(path) == 2)])
        self.inputs = {}
        for path, leaf in numeric.items():
            is_key = len(path) == 2 and isinstance(path[1], str) and uses[path[1]] == 1
            full = self.names[path[0]] + "".join(f"[{key!r}]" for key in path[1:])
            self.inputs[path] = Input(path[1] if is_key else full, path, leaf)
        self._needs_variables = any(isinstance(leaf, Variable) for leaf in numeric.values())

    def variables(self, position: int) -> Any:
        """One argument, with a tracked variable in place of each number or array."""
        return self._arguments(lambda x: x.variable)[position]

    def on_copies(self, other: Callable[..., Any]) -> Any:
        """``other(*args)``, with the arguments in the precision they came in."""
        return other(*self._arguments(lambda x: deepcopy(x.original)))

    def on_nodes(self, tracked: Collection[Input]) -> Any:
        """The result as a node of a graph whose leaves are ``tracked``."""

        variables = {x.path: x.variable for x in tracked}

        def run(wrap: bool) -> Any:
            def argument(x: Input) -> Any:
                if x.path not in variables:
                    return self._constant(x, wrap)
                return +variables[x.path]  # Unlike a leaf, this copy may be written into.

            return _as_result(self.f(*self._arguments(argument)))

        try:
            result = run(self._needs_variables)
        except (TypeError, AttributeError):
            result = run(wrap=True)  # X.dot(W) only records itself if X is a Tensor too.
        return result if isinstance(result, Variable) else Tensor(result, dtype=np.float64)

    def on_numbers(self, moved: Input, value: Any) -> Any:
        """The result with ``moved`` at ``value``. If f allows it, the engine takes no part."""

        def argument(x: Input) -> Any:
            if x is not moved:
                return self._constant(x, self._needs_variables)
            return x.as_variable(value) if self._needs_variables else x.as_numbers(value)

        try:
            with no_grad():
                return plain(_as_result(self.f(*self._arguments(argument))))
        except (TypeError, AttributeError):
            if self._needs_variables:
                raise
            self._needs_variables = True  # f calls methods such as .sigmoid().
            return self.on_numbers(moved, value)

    def _constant(self, x: Input, wrap: bool) -> Any:
        if x.dtype.kind == "f":
            return x.as_variable(x.value) if wrap else x.as_numbers(x.value)
        return Tensor(x.original) if wrap and np.ndim(x.value) > 1 else deepcopy(x.original)

    def _arguments(self, replace: Callable[[Input], Any]) -> list[Any]:
        rebuild = flatten(self.args)[1]
        return list(
            rebuild(
                replace(self.inputs[path]) if path in self.inputs else leaf
                for path, leaf in paths(self.args)
            )
        )


def _with_arrays(tree: Any) -> Any:
    """``tree`` with DataFrames, and lists that are vectors or matrices, as arrays."""
    if isinstance(tree, Mapping):
        return {key: _with_arrays(branch) for key, branch in tree.items()}
    if hasattr(tree, "to_numpy") or (isinstance(tree, list) and _holds_only_numbers(tree)):
        with suppress(TypeError, ValueError):  # Text, or rows of unequal lengths.
            return as_operand(tree)
    if isinstance(tree, (list, tuple)):
        branches = [_with_arrays(branch) for branch in tree]
        return tree._make(branches) if hasattr(tree, "_make") else type(tree)(branches)
    return tree


def _holds_only_numbers(items: list[Any]) -> bool:
    return bool(items) and all(isinstance(x, (int, float, np.number)) for _, x in paths(items))


def _is_numeric(leaf: Any) -> bool:
    if not isinstance(leaf, (int, float, complex, np.number, np.ndarray, Variable)):
        return False
    numbers = np.asarray(plain(leaf))
    if numbers.dtype.kind == "c":
        raise TypeError(f"Expected real numbers, but an argument holds {leaf!r}.")
    return numbers.dtype.kind in "fiu" and numbers.size > 0


def _argument_names(f: Callable[..., Any], given: int) -> list[str]:
    known = []
    with suppress(ValueError):  # Some built-in functions have no signature.
        parameters = inspect.signature(f).parameters.values()
        known = [each.name for each in parameters if each.kind < each.VAR_POSITIONAL]
    return [known[i] if i < len(known) else f"arg{i}" for i in range(given)]


def _as_result(result: Any) -> Any:
    if result is None or isinstance(result, (tuple, Mapping)):
        raise TypeError(
            f"The function must return a number or an array, not {type(result).__name__}. If it "
            "returns the loss among other things, check lambda *args: f(*args)[0]."
        )
    return as_operand(result)
