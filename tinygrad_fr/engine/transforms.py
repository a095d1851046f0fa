"""``grad``, ``value_and_grad``, ``jacobian`` and ``hessian``: from a function to its derivative.

Arguments and results are floats and arrays, or nested dicts, lists and tuples of them. A list is
a container, so pass an array where the function expects a vector.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..ops.op import Op
from .backward import seed_for
from .conversion import as_operand
from .deep import DEEP, DeepResult
from .gradients import gradients_at, handle_on
from .graph import between
from .mode import mode
from .node import NO_PARAMS, Node, Result
from .recording import source_of
from .tensor import Tensor
from .trees import flatten
from .variable import Variable

Function = Callable[..., Any]
Argnums = int | Sequence[int]

MAX_JACOBIAN_SIZE = 250_000_000  # 2 GB of float64.


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives the gradient of ``f``, which must return one number.

    >>> tg.grad(np.sin)(0.0), tg.grad(tg.grad(lambda x: x**3))(2.0)
    (1.0, 12.0)
    """
    both = value_and_grad(f, argnums)
    return lambda *args, **kwargs: both(*args, **kwargs)[1]


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Like ``grad``, but the function returns ``(f(...), gradient)``, as SciPy's optimisers want.

    >>> tg.value_and_grad(lambda w: np.sum(w**2))(np.array([1.0, 2.0]))
    (5.0, array([2., 4.]))
    """

    def evaluate(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        run = _Run(f, argnums, args, kwargs)
        output = _as_output(run.result)
        if output.size != 1:
            raise ValueError(
                f"grad needs a function that returns one number, but this one returned shape "
                f"{output.shape}. Use np.sum or np.mean on the result, or tg.jacobian."
            )
        root = output._current()
        blames = gradients_at(root, seed_for(root), run.nodes, run.paths_to(root), run.nested)
        value = output if run.nested and root.tracked else output.item()
        return value, run.rebuild(map(run.unwrap, blames, run.originals))

    return evaluate


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives ∂f/∂x, with the shape of the result followed by that of x.

    >>> tg.jacobian(lambda x: x * x)(np.array([1.0, 2.0]))
    array([[2., 0.],
           [0., 4.]])
    """

    def evaluate(*args: Any, **kwargs: Any) -> Any:
        run = _Run(f, argnums, args, kwargs)
        results, rebuild = flatten(run.result)
        outputs = [_as_output(result) for result in results]
        _refuse_huge(sum(output.size for output in outputs), run.size)
        return rebuild([run.rebuild(_blocks(run, output)) for output in outputs])

    return evaluate


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives the second derivatives of ``f``, with the shape of x twice over.

    >>> tg.hessian(lambda x: x[0] ** 2 * x[1])(np.array([1.0, 2.0]))
    array([[4., 2.],
           [2., 0.]])
    """
    return jacobian(grad(f, argnums), argnums)


class _Run:
    """One call of ``f``, with the chosen arguments replaced by nodes."""

    def __init__(self, f: Function, argnums: Argnums, args: Any, kwargs: Any) -> None:
        single = isinstance(argnums, int)
        positions = _checked_positions([argnums] if isinstance(argnums, int) else argnums, args)
        chosen = args[positions[0]] if single else tuple(args[i] for i in positions)
        self.originals, self.rebuild = flatten(chosen)
        handles = [_as_argument(original) for original in self.originals]
        self.nodes = [handle._node for handle in handles]
        # Inside another derivative, or on tracked arguments, the result must be a graph too.
        self.nested = mode.recording and (
            mode.nesting > 0
            or any(isinstance(x, Variable) and x.requires_grad for x in self.originals)
        )
        arguments = list(args)
        replaced = self.rebuild(handles)
        for position, argument in zip(positions, [replaced] if single else replaced):
            arguments[position] = argument
        before = mode.recording
        mode.recording, mode.nesting = True, mode.nesting + 1
        try:
            self.result = f(*arguments, **kwargs)
        finally:
            mode.recording, mode.nesting = before, mode.nesting - 1

    @property
    def size(self) -> int:
        return sum(np.size(node.value) for node in self.nodes)

    def paths_to(self, root: Node) -> set[Node]:
        return between(root, self.nodes)

    def unwrap(self, derivative: Any, original: Any) -> Any:
        """A float for a float, unless the derivative is a graph that is still needed."""
        is_number = isinstance(original, (int, float)) and not np.ndim(derivative)
        return float(derivative) if is_number and not self.nested else derivative


def _checked_positions(argnums: Sequence[int], args: Sequence[Any]) -> list[int]:
    positions = [number % len(args) for number in argnums if -len(args) <= number < len(args)]
    if len(set(positions)) != len(argnums):
        raise ValueError(
            f"argnums={tuple(argnums)} must name distinct positional arguments, but the function "
            f"was called with {len(args)}."
        )
    return positions


# An argument is a result rather than a leaf, so that f may write into it.
_argument = Op("argument", lambda x: x, lambda g, out, x: g, symbol="{0}", kind="other")


def _as_argument(original: Any) -> Variable:
    parent, value = source_of(original)
    if isinstance(original, (int, float)):
        value = float(original)
    elif type(value) is not float and value.dtype not in (np.float64, np.float32):
        value = value.astype(np.float64)
    depth = parent.depth if parent else 0
    kind = Result if depth < DEEP else DeepResult
    return handle_on(kind(_argument, (parent,), (value, value), NO_PARAMS, depth + 1), value)


def _as_output(result: Any) -> Any:
    if result is None or isinstance(result, Mapping):
        raise TypeError(f"The function must return numbers, but it returned {result!r}.")
    output = as_operand(result)
    return output if isinstance(output, Variable) else Tensor(output, dtype=np.float64)


def _refuse_huge(rows: int, columns: int) -> None:
    if rows * columns > MAX_JACOBIAN_SIZE:
        raise ValueError(
            f"This derivative would have {rows:,} × {columns:,} elements, and the limit is "
            f"{MAX_JACOBIAN_SIZE:,}. For its product with a vector v, take the gradient of "
            "np.sum(v * f(x))."
        )


def _blocks(run: _Run, output: Any) -> list[Any]:
    """∂output/∂x for each chosen argument x: one backward walk per element of the output."""
    root = output._current()
    within = run.paths_to(root)
    rows = []
    for position in range(output.size):
        seed = np.zeros(output.shape, output.dtype)
        seed.flat[position] = 1
        rows.append(gradients_at(root, seed_for(root, seed), run.nodes, within, run.nested))
    blocks = []
    for column, (node, original) in enumerate(zip(run.nodes, run.originals)):
        shape = (*output.shape, *np.shape(node.value))
        parts = [row[column] for row in rows]
        block = np.stack(parts).reshape(shape) if parts else np.zeros(shape, output.dtype)
        blocks.append(run.unwrap(block, original))
    return blocks
