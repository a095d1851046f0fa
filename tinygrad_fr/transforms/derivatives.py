"""``grad``, ``value_and_grad``, ``jacobian`` and ``hessian``: from a function to its derivative.

Arguments and results are floats and arrays, or nested dicts, lists and tuples of them. A list is
a container, so pass an array where the function expects a vector.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.backward import seed_for
from ..core.graph import between
from ..core.mode import mode
from ..core.node import Node
from ..core.record import sources, standing_for
from ..core.tensor import Tensor
from ..core.value import handle
from ..core.variable import Variable
from ..numpy.conversion import as_operand, dtype_of
from ..promises.writes import view_of
from .gradients import gradients_at
from .trees import flatten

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
        within, tracked = run.paths_to(root)
        blames = gradients_at(root, seed_for(root), run.nodes, within, tracked)
        value = output if tracked else output.item()
        return value, run.rebuild(map(_unwrap, blames, run.originals))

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
        self.nodes: list[Node] = []
        self._own: set[Node | None] = set()  # The leaves that nothing outside this call knows of.
        self._recording, transforming = mode.recording, mode.transforming
        mode.recording = mode.transforming = True
        try:
            self.result = f(*self._arguments(argnums, args), **kwargs)
        finally:
            mode.recording, mode.transforming = self._recording, transforming

    def _arguments(self, argnums: Argnums, args: Any) -> list[Any]:
        arguments = list(args)
        if isinstance(argnums, int) and -len(args) <= argnums < len(args):
            self.originals, self.rebuild = flatten(args[argnums])
            arguments[argnums] = self.rebuild(map(self._as_argument, self.originals))
        else:
            positions = checked_positions(argnums, args)
            self.originals, self.rebuild = flatten(tuple(args[i] for i in positions))
            for i, argument in zip(positions, self.rebuild(map(self._as_argument, self.originals))):
                arguments[i] = argument
        return arguments

    def _as_argument(self, original: Any) -> Any:
        """A copy that f may write to, and that lies in memory as the original does."""
        (parent,), (value,) = sources([original])
        if type(original) in (int, float, bool):
            value = float(original)
        elif type(value) is not float and value.dtype.kind != "f":
            value = value.astype(np.float64)
        if parent is None or not (parent.tracked and self._recording):
            leaf = Node(value, True)
            leaf.labels, parent = parent and parent.labels, leaf
            self._own.add(leaf)
        self.nodes.append(standing_for(parent, value))
        argument = handle(self.nodes[-1])
        layout = original._layout() if isinstance(original, Tensor) else original
        if isinstance(layout, np.ndarray) and not layout.flags.forc:
            view_of(argument, layout)
        return argument

    def paths_to(self, root: Node) -> tuple[set[Node], bool]:
        """The nodes between the arguments and ``root``, and whether its derivative is tracked.

        It is if anything else that is tracked has a part in it.
        """
        within = between(root, self.nodes)
        if root not in within:
            return within, root.tracked and self._recording
        outside = {parent for node in within for parent in node.inputs} - within - self._own
        return within, self._recording and any(node and node.tracked for node in outside)

    @property
    def size(self) -> int:
        return sum(np.size(node.value) for node in self.nodes)


def _unwrap(derivative: Any, original: Any) -> Any:
    """A float for a float, unless the derivative is a graph that is still needed."""
    is_number = isinstance(original, (int, float)) and not np.ndim(derivative)
    return float(derivative) if is_number and not isinstance(derivative, Variable) else derivative


def checked_positions(argnums: Argnums, args: Sequence[Any]) -> list[int]:
    argnums = np.atleast_1d(argnums).tolist()
    positions = [number % len(args) for number in argnums if -len(args) <= number < len(args)]
    if len(set(positions)) != len(argnums):
        raise ValueError(
            f"argnums={tuple(argnums)} must name distinct positional arguments, but the function "
            f"was called with {len(args)}."
        )
    return positions


def _as_output(result: Any) -> Any:
    if isinstance(result, Variable):
        return result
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
    within, tracked = run.paths_to(root)
    rows = []
    for position in range(output.size):
        seed = np.zeros(output.shape, dtype_of(output))
        seed.flat[position] = 1
        rows.append(gradients_at(root, seed_for(root, seed), run.nodes, within, tracked))
    blocks = []
    for column, (node, original) in enumerate(zip(run.nodes, run.originals)):
        shape = (*output.shape, *np.shape(node.value))
        parts = [row[column] for row in rows]
        block = np.stack(parts).reshape(shape) if parts else np.zeros(shape, dtype_of(output))
        blocks.append(_unwrap(block, original))
    return blocks
