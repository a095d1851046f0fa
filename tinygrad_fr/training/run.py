"""One call of ``tg.fit``: what it was given, and how far it has come."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..engine.variable import Variable
from ..nn.module import Module
from ..optim import Optimizer
from .data import Data
from .history import History
from .interrupts import Interrupts
from .schedule import Schedule


@dataclass
class Run:
    model: Module
    loss_function: Callable[[Any, Any], Any]
    optimizer: Optimizer
    data: Data
    validation: Data | None
    schedule: Schedule
    tol: float | None
    history: History
    steps: int = 0
    interrupts: Interrupts = field(default_factory=Interrupts)
    _loss_so_far: float = 0.0  # Of the epoch that is under way.

    def parameters(self) -> list[Any]:
        return list(dict.fromkeys([*self.optimizer.parameters(), *self.model.parameters()]))

    def loss(self, X: Any, y: Any) -> Any:
        loss = self.loss_function(self.model(X), y)
        if not isinstance(loss, Variable):
            raise TypeError(
                f"The loss must return a Tensor or a Value, but it returned {type(loss).__name__}. "
                "Compute it from the prediction itself, without .data or .item()."
            )
        if np.size(loss) != 1:
            raise ValueError(
                f"The loss must be one number, but it has shape {np.shape(loss)}. Use "
                'reduction="mean", or np.mean on the result.'
            )
        return loss

    @contextmanager
    def in_mode(self, training: bool) -> Iterator[None]:
        before = [(module, module.training) for module in self.model.modules()]
        self.model.train(training)
        try:
            yield
        finally:
            for module, was_training in before:
                module.training = was_training

    def record(self, weighted_losses: list[float]) -> None:
        """Count some steps, given each one's loss times its share of the epoch."""
        per_epoch = self.schedule.per_epoch
        if per_epoch == 1:
            self.history.loss += weighted_losses
            self.steps += len(weighted_losses)
            return
        for loss in weighted_losses:
            self._loss_so_far += loss
            self.steps += 1
            if self.steps % per_epoch == 0:
                self.history.loss.append(self._loss_so_far)
                self._loss_so_far = 0.0
