"""Traces one training step: the model and the loss, the backward walk, and the optimiser."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ..core.backward import attempt, seed_for
from ..core.mode import set_recording
from ..core.node import Node
from ..core.tensor import Tensor
from ..core.walk import shares
from ..randomness import drawing_from
from .composites import take
from .program import Instruction, Program, Slot
from .state import Bundle, TrainingState, with_amounts_replaced
from .symbol import Setting, Symbol
from .trace import Trace, TraceError

Loss = Callable[[Any, Any], Any]  # From a batch's X and y to its loss.


class Batch(NamedTuple):
    """Some rows of the data, which come from the stream ``rows``; or, if that is None, all."""

    X: Any
    y: Any
    size: int
    rows: str | None


class Tracer:
    """Traces programs for ``state``, and notes the streams that they read."""

    def __init__(self, state: TrainingState, loss: Loss, targets_checked: bool) -> None:
        self.state = state
        self.loss = loss
        self.targets_checked = targets_checked
        self.noise: dict[str, tuple[int, int]] = {}  # Which draw of a step, and of how many.
        self.trained: set[Tensor] = set()  # The parameters that blame reaches.

    def gradient(self, batch: Batch) -> Program:
        trace = Trace()
        with set_recording(True), self._symbolic_parameters(trace) as leaves:
            root, value = self._loss(trace, batch)
            wanted = {
                leaf for parameter, leaf in leaves.items() if parameter in self.state.optimised
            }
            found = attempt(root, seed_for(root), shares, wanted) if root.tracked else {}
        outputs = {Slot("loss", streamed=True): value}
        for parameter, leaf in leaves.items():
            if leaf in found:
                self.trained.add(parameter)
                blame = _symbol(trace, found[leaf]).astype(parameter.dtype)
                outputs[self.state.slot(parameter, "gradient")] = blame.instruction
        return trace.program(outputs, batch.size)

    def validation(self, batch: Batch) -> Program:
        trace = Trace()
        with set_recording(False), self._symbolic_parameters(trace):
            _, value = self._loss(trace, batch)
        return trace.program({Slot("validation", streamed=True): value}, batch.size)

    def update(self, with_norm: bool) -> Program:
        trace = Trace()
        outputs: dict[Slot, Instruction] = {}
        squares = []
        for bundle in self.state.bundles:
            if bundle.group is not None:
                outputs |= self._update(trace, bundle)
                if with_norm:
                    squares.append(_square_of_epoch_gradient(trace, bundle, outputs))
        if squares:
            outputs[Slot("squared_norm", streamed=True)] = sum(squares[1:], squares[0]).instruction
        return trace.program(outputs)

    def _update(self, trace: Trace, bundle: Bundle) -> dict[Slot, Instruction]:
        """All the parameters of a bundle at once: an update is elementwise."""

        def read(name: str) -> Symbol:
            return _input(trace, Slot(bundle.buffer(name)), np.zeros(bundle.size, bundle.dtype))

        def setting(offset: int, number: float) -> Symbol:
            return Setting(trace, trace.input(Slot(bundle.buffer("settings"), offset), number))

        counter = Slot(bundle.buffer("settings"))
        state = {name: read(name) for name in bundle.memory}
        state["step"] = _input(trace, counter, 0.0) + 1
        weights = self.state.optimizer.update(
            read("weights"), read("gradient"), state, with_amounts_replaced(bundle.group, setting)
        )
        results = {"weights": weights, **{name: state[name] for name in bundle.memory}}
        # An input kept as it is must be copied, before its own new value overwrites it.
        results = {name: x + 0 if x.instruction.op == "input" else x for name, x in results.items()}
        return {counter: state["step"].instruction} | {
            Slot(bundle.buffer(name)): result.astype(bundle.dtype).instruction
            for name, result in results.items()
        }

    @contextmanager
    def _symbolic_parameters(self, trace: Trace) -> Iterator[dict[Tensor, Node]]:
        real = {p: p._current() for p in self.state.parameters}
        leaves: dict[Tensor, Node] = {
            p: Node(_input(trace, self.state.slot(p, "weights"), node.value), node.tracked)
            for p, node in real.items()
        }
        try:
            for parameter, leaf in leaves.items():
                parameter._become(leaf)
            with np.errstate(all="ignore"):
                yield leaves
            if any(p._node is not leaf or leaf.updated for p, leaf in leaves.items()):
                raise TraceError("it changes a parameter outside the optimiser.")
        finally:
            for parameter, node in real.items():
                parameter._become(node)

    def _loss(self, trace: Trace, batch: Batch) -> tuple[Node, Instruction]:
        X, y = (_rows(trace, batch, name, data) for name, data in (("X", batch.X), ("y", batch.y)))
        with drawing_from(_Noise(trace, self.noise)):
            root = self.loss(Tensor._of(Node(X)), Tensor._of(Node(y)))._current()
        value = _symbol(trace, root.value).reshape(())
        # A failed check makes the loss NaN. The step is then taken again eagerly, and raises.
        for guard in trace.guards:
            if not (self.targets_checked and _only_from_targets(guard.instruction)):
                value = np.where(guard.min(), value, np.nan)
        return root, value.astype(np.float64).instruction


class _Noise:
    """Stands in for a random generator: each draw becomes a stream of the program."""

    def __init__(self, trace: Trace, streams: dict[str, tuple[int, int]]) -> None:
        self.trace, self.streams, self.draws = trace, streams, 0

    def random(self, shape: Sequence[int]) -> Symbol:
        sample = np.full(shape, 0.5)
        name = f"noise{self.draws}_{sample.size}"
        self.streams[name] = self.draws, sample.size
        self.draws += 1
        return _input(self.trace, Slot(name, streamed=True), sample)


def _input(trace: Trace, slot: Slot, sample: Any) -> Symbol:
    return Symbol(trace, trace.input(slot, sample))


def _symbol(trace: Trace, value: Any) -> Symbol:
    return value if isinstance(value, Symbol) else Symbol(trace, trace.constant(np.asarray(value)))


def _rows(trace: Trace, batch: Batch, name: str, data: Any) -> Any:
    if batch.rows is None:
        return _symbol(trace, data)  # The same at every step, so work on it alone is done once.
    rows = _input(trace, Slot(batch.rows, streamed=True), np.zeros(batch.size, np.int64))
    table = _input(trace, Slot(name), data.reshape(len(data), -1))
    return take(table, rows).reshape(batch.size, *data.shape[1:])


def _only_from_targets(instruction: Instruction) -> bool:
    if instruction.op == "take":
        return bool(instruction.inputs[0].detail == Slot("y"))
    return instruction.op != "input" and all(map(_only_from_targets, instruction.inputs))


def _square_of_epoch_gradient(
    trace: Trace, bundle: Bundle, outputs: dict[Slot, Instruction]
) -> Any:
    """‖·‖² of the mean gradient so far, each batch counting for its share of the epoch."""
    zeros = np.zeros(bundle.size, bundle.dtype)
    mean, gradient = (Slot(bundle.buffer(name)) for name in ("mean_gradient", "gradient"))
    share = _input(trace, Slot("share", streamed=True), 1.0)
    carried = _input(trace, Slot("carried", streamed=True), 1.0)
    total = carried * _input(trace, mean, zeros) + share * _input(trace, gradient, zeros)
    outputs[mean] = total.instruction
    return np.square(total.astype(np.float64)).sum()
