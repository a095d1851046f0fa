"""The backend that takes each step with the eager engine. The others must agree with it."""

import math
from typing import Any

import numpy as np

from ..core.mode import no_grad, set_recording
from ..core.node import Node
from ..core.tensor import Tensor
from ..nn.module import in_mode
from ..randomness import drawing_from
from .history import History
from .run import Run
from .schedule import Schedule


class DivergenceError(FloatingPointError):
    """Training met a NaN or an infinity. ``history`` holds the epochs before it."""

    def __init__(self, message: str, history: History | None = None) -> None:
        super().__init__(message)
        self.history = history


class EagerBackend:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._epoch_gradient: dict[Any, Any] = {}
        self._saw_whole_epoch = run.steps % run.schedule.per_epoch == 0

    def advance(self, steps: int) -> None:
        """Take up to this many steps: fewer only on converging."""
        parameters = self.run.parameters()
        with set_recording(True), np.errstate(all="ignore"):
            for _ in range(steps):
                self._step(parameters)
                if self.run.history.converged:
                    return

    def _step(self, parameters: list[Any]) -> None:
        run, schedule = self.run, self.run.schedule
        ends_epoch = (run.steps + 1) % schedule.per_epoch == 0
        size = schedule.last_batch_size if ends_epoch else schedule.batch_size
        rows = schedule.rows(run.steps, 1)[0, :size] if schedule.per_epoch > 1 else slice(None)
        for parameter in parameters:
            parameter._node.grad = None
        with drawing_from(_Draws(schedule, run.steps)):
            loss = run.loss(*(Tensor._of(Node(array[rows])) for array in run.data))
        value, share = loss.item(), size / schedule.samples
        if not math.isfinite(value):
            raise self._divergence(f"the loss is {value}")
        loss.backward()
        trained = [p for p in run.optimizer.parameters() if p._node.grad is not None]
        if not trained:
            raise ValueError(NOTHING_TO_TRAIN)
        if not _finite([p._node.grad for p in trained]):
            raise self._divergence("a gradient is not finite")
        converged = run.tol is not None and self._settles(trained, share, ends_epoch, run.tol)

        with run.interrupts:
            before = [p._plain() for p in trained]
            run.optimizer.step()
            if not _finite([p._plain() for p in trained]):
                for parameter, weights in zip(trained, before):
                    parameter._assign(weights)
                raise self._divergence("the update overflowed")
            if ends_epoch and run.validation:
                with no_grad(), in_mode(run.model, training=False):
                    run.history.val_loss.append(run.loss(*map(Tensor, run.validation)).item())
            run.record([value * share])
            run.history.converged = converged

    def _settles(self, trained: list[Any], share: float, ends_epoch: bool, tol: float) -> bool:
        mean = self._epoch_gradient
        for parameter in trained:
            mean[parameter] = mean.get(parameter, 0) + share * parameter._node.grad
        if not ends_epoch:
            return False
        whole, self._saw_whole_epoch, self._epoch_gradient = self._saw_whole_epoch, True, {}
        return whole and bool(
            sum(np.sum(np.square(g, dtype=np.float64)) for g in mean.values()) < tol * tol
        )

    def _divergence(self, problem: str) -> DivergenceError:
        run = self.run
        if run.steps:
            hint = f"Try a learning rate below {run.optimizer.lr:g}, and standardise the features."
        else:
            hint = "Check the initial weights, the scale of the data, and any log or division."
        return DivergenceError(
            f"Training diverged at epoch {len(run.history.loss)} (counting from 0): {problem}. "
            f"The model keeps its last finite weights. {hint}",
            run.history,
        )


NOTHING_TO_TRAIN = (
    "The loss depends on none of the optimiser's parameters. Was the optimiser made for another "
    "model, or are they all frozen?"
)


class _Draws:
    """Stands in for a random generator during one step."""

    def __init__(self, schedule: Schedule, step: int) -> None:
        self.schedule, self.step, self.draws = schedule, step, 0

    def random(self, shape: tuple[int, ...]) -> Any:
        self.draws += 1
        return self.schedule.uniform(self.draws - 1, math.prod(shape), self.step, 1).reshape(shape)


def _finite(arrays: list[Any]) -> bool:
    # The sum of squares is one quick pass, and only overflows for values that deserve a look.
    return all(math.isfinite(np.vdot(x, x)) or np.isfinite(x).all() for x in arrays)
