"""A run's step as programs, and what must stay the same for them to hold."""

from typing import Any

import numpy as np

from ..jit.program import Step
from ..jit.state import TrainingState, with_amounts_replaced
from ..jit.step import Batch, Tracer
from ..jit.trace import TraceError
from ..nn.module import in_mode
from ..optim import Optimizer
from .eager import NOTHING_TO_TRAIN
from .run import Run


class TracedStep:
    """With users' code in it, the step is traced twice, and must come out the same."""

    def __init__(self, run: Run) -> None:
        if type(run.optimizer).step is not Optimizer.step:
            raise TraceError(f"{type(run.optimizer).__name__} has a step() of its own.")
        self.run = run
        self._layout = _layout(run)
        self.step = self._trace(None)
        if self.tracer.trained != set(self.state.optimised):
            self.step = self._trace(self.tracer.trained)
        if run.users_part() and self._trace(self.tracer.trained).listing() != self.step.listing():
            raise TraceError(
                "two calls of the model and the loss did different things, as when they draw "
                "from np.random or count their calls. For noise, use nn.Dropout."
            )

    def is_outdated(self) -> bool:
        return bool(_layout(self.run) != self._layout)

    def _trace(self, trained: Any) -> Step:
        run, schedule = self.run, self.run.schedule
        self.state = TrainingState(run.parameters(), run.optimizer, trained)
        self.tracer = tracer = Tracer(self.state, run.loss, targets_checked=run.has_library_loss)
        rows = "rows" if schedule.per_epoch > 1 else None
        step = Step(gradient=tracer.gradient(Batch(*run.data, schedule.batch_size, rows)))
        if schedule.last_batch_size != schedule.batch_size:
            last = Batch(*run.data, schedule.last_batch_size, "last_rows")
            step = step._replace(last_gradient=tracer.gradient(last))
        if not tracer.trained:
            raise ValueError(NOTHING_TO_TRAIN)
        if run.validation:
            with in_mode(run.model, training=False):
                held_out = Batch(*run.validation, len(run.validation.X), None)
                step = step._replace(validation=tracer.validation(held_out))
        return step._replace(update=tracer.update(with_norm=run.tol is not None))


def _layout(run: Run) -> Any:
    """What a callback might change that the programs take for granted."""

    def settings(part: Any) -> list[Any]:
        attributes = getattr(part, "__dict__", {}).values()
        return [x for x in attributes if isinstance(x, (bool, int, float, str, np.number))]

    groups = run.optimizer.param_groups
    return (
        [(id(part), settings(part)) for part in (*run.model.modules(), run.loss_function)],
        [(id(p), p.requires_grad, p.dtype) for p in run.parameters()],
        [(id(group), with_amounts_replaced(group, lambda *_: None)) for group in groups],
    )
