"""Takes a function's arguments apart, so that it can be called on nodes or at a nearby point."""

import inspect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from ...core.mode import no_grad
from ...core.tensor import Tensor
from ...core.value import Value
from ...core.variable import Variable
from ...numpy.conversion import as_operand, plain
from ...transforms.trees import Path, mapped, paths
from ...transforms.unchanged import call_unchanged


class Input:
    """A number or an array, at ``path``: an argument's position, then the keys inside it."""

    def __init__(self, name: str, path: Path, original: Any) -> None:
        numbers = np.array(plain(original))
        self.name, self.path, self.original = name, path, original
        self.dtype, self.value = numbers.dtype, numbers.astype(np.float64)
        self.is_number = not isinstance(original, (np.ndarray, Tensor)) and not numbers.ndim
        self.variable = self.as_variable(self.value, tracked=True)
        self.node = self.variable._node

    def as_variable(self, value: Any, tracked: bool = False) -> Variable:
        kind = Value if self.is_number else Tensor
        return kind(value, requires_grad=tracked, name=self.name if tracked else None)


class Call:
    """``f(*args)``. Each call gets its own copy of the arguments, in float64."""

    def __init__(self, f: Callable[..., Any], args: Sequence[Any]) -> None:
        self.f = f
        self.args = mapped(_as_array, tuple(args), is_leaf=_is_matrix)
        self.names = _argument_names(f, len(args))
        numeric = {path: leaf for path, leaf in paths(self.args) if _is_numeric(leaf)}
        # A key such as "W1" is name enough, unless something else has it too.
        uses = Counter([*self.names, *(path[1] for path in numeric if len(path) == 2)])
        self.inputs = {}
        for path, leaf in numeric.items():
            is_key = len(path) == 2 and isinstance(path[1], str) and uses[path[1]] == 1
            full = self.names[path[0]] + "".join(f"[{key!r}]" for key in path[1:])
            self.inputs[path] = Input(path[1] if is_key else full, path, leaf)

    def arguments(self, replace: Callable[[Input], Any]) -> Any:
        """The arguments, with something else in place of each number or array."""
        return mapped(lambda at, x: replace(self.inputs[at]) if at in self.inputs else x, self.args)

    def on_nodes(self, tracked: Mapping[Input, Variable]) -> Any:
        """The result as a node of a graph whose leaves are ``tracked``."""
        result = self._run(tracked, {})
        return result if isinstance(result, Variable) else Tensor(result, dtype=np.float64)

    def on_numbers(self, moved: Input, value: Any) -> Any:
        """The result with ``moved`` at ``value``. If f allows it, the engine takes no part."""
        with no_grad():
            return plain(self._run({}, {moved: value}))

    def _run(self, tracked: Mapping[Input, Variable], moved: Mapping[Input, Any]) -> Any:
        def argument(wrap: bool, x: Input) -> Any:
            if x in tracked:
                return +tracked[x]  # Unlike a leaf, this copy may be written into.
            if x.dtype.kind != "f" and x not in moved:
                return Tensor(x.original) if wrap and x.value.ndim > 1 else deepcopy(x.original)
            value = moved.get(x, x.value)
            return (
                x.as_variable(value) if wrap else (np.float64 if x.is_number else np.array)(value)
            )

        def result(wrap: bool) -> Any:
            def arguments(*_: Any) -> Any:
                return self.arguments(partial(argument, wrap))

            if not tracked:
                return _as_result(self.f(*arguments()))
            return _as_result(call_unchanged(self.f, arguments(), {}, arguments))

        if not any(isinstance(x.original, Variable) for x in self.inputs.values()):
            with suppress(TypeError, AttributeError):  # x.sigmoid() needs a Tensor.
                return result(wrap=False)
        return result(wrap=True)


def _is_matrix(x: Any) -> bool:
    """Whether a list holds nothing but numbers, in rows of one length."""
    if (
        isinstance(x, list)
        and x
        and all(isinstance(n, (int, float, np.number)) for _, n in paths(x))
    ):
        with suppress(ValueError):
            return bool(np.size(x))
    return False


def _as_array(path: Path, leaf: Any) -> Any:
    with suppress(TypeError):  # A DataFrame may hold text.
        return as_operand(leaf) if isinstance(leaf, list) or hasattr(leaf, "to_numpy") else leaf
    return leaf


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
