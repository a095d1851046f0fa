"""One call of ``tg.fit``: what it was given, and how far it has come."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..core.tensor import Tensor
from ..core.value import Value
from ..nn.inputs import same_samples
from ..nn.module import Module
from ..optim import Optimizer
from .data import Data
from .history import History
from .interrupts import Interrupts
from .purity import is_library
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
    _targets_checked: bool = False
    _loss_so_far: float = 0.0  # Of the epoch that is under way.

    def parameters(self) -> list[Any]:
        return list(dict.fromkeys([*self.optimizer.parameters(), *self.model.parameters()]))

    def loss(self, X: Any, y: Any) -> Any:
        prediction = self.model(X)
        shape = getattr(prediction, "shape", y.shape)
        if self.has_library_loss and not self._targets_checked and shape[:1] == X.shape[:1]:
            self._check_targets(shape[1:])
        if shape != y.shape and same_samples(shape, y.shape):
            y = y.reshape(shape)  # So that a loss written by hand cannot broadcast them.
        loss = self.loss_function(prediction, y)
        if not isinstance(loss, (Tensor, Value)):
            raise TypeError(
                f"The loss must return a Tensor or a Value, but it returned {type(loss).__name__}. "
                "Compute it from the prediction itself, without .data or .item()."
            )
        if loss.size != 1:
            raise ValueError(
                f"The loss must be one number, but it has shape {loss.shape}. Use "
                'reduction="mean", or np.mean on the result.'
            )
        return loss

    def _check_targets(self, outputs: tuple[int, ...]) -> None:
        """Show the loss every target now, so that none is refused after weights have changed."""
        self._targets_checked = True
        for X, y in filter(None, (self.data, self.validation)):
            self.loss_function(np.full((len(X), *outputs), 0.5, X.dtype), y)

    def users_part(self) -> str | None:
        """The name of the first part of the step that is not known to be pure, if any."""
        for part in (*self.model.modules(), self.loss_function, self.optimizer):
            if not is_library(part):
                return getattr(part, "__name__", type(part).__name__)
        return None

    @cached_property
    def has_library_loss(self) -> bool:
        return is_library(self.loss_function)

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
