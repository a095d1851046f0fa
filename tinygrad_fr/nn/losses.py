"""The losses, called as ``loss(prediction, target)``. None of them broadcasts."""

from typing import Any

from . import functional as F
from .inputs import checked_reduction
from .module import Module


class Loss(Module):
    """``reduction`` is ``"mean"`` over all terms, their ``"sum"``, or ``"none"`` to keep each."""

    def __init__(self, reduction: str = "mean") -> None:
        self.reduction = checked_reduction(reduction)

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        return self.forward(*inputs, **kwargs)  # A loss is no layer, so it leaves no note.

    def extra_repr(self) -> str:
        return "" if self.reduction == "mean" else f"reduction={self.reduction!r}"


class MSELoss(Loss):
    """C = (1/n) Σ (y − e)²

    >>> nn.MSELoss()([[0.0], [2.0]], [1, 2]).item()
    0.5
    """

    def forward(self, input: Any, target: Any) -> Any:
        return F.mse_loss(input, target, self.reduction)


class L1Loss(Loss):
    """C = (1/n) Σ |y − e|, the mean absolute error.

    >>> nn.L1Loss()([0.0, 2.0], [3, 2]).item()
    1.5
    """

    def forward(self, input: Any, target: Any) -> Any:
        return F.l1_loss(input, target, self.reduction)


class BCELoss(Loss):
    """L = −(1/m) Σ [y log a + (1 − y) log(1 − a)]. Exact after a sigmoid, even a saturated one.

    >>> nn.BCELoss()(nn.Sigmoid()([5000.0]), [0]).item()
    5000.0
    """

    def forward(self, input: Any, target: Any) -> Any:
        return F.binary_cross_entropy(input, target, self.reduction)


class BCEWithLogitsLoss(Loss):
    """The log loss of a = σ(z), given z.

    >>> round(nn.BCEWithLogitsLoss()([0.0], [1]), 4)
    0.6931
    """

    def forward(self, input: Any, target: Any) -> Any:
        return F.binary_cross_entropy_with_logits(input, target, self.reduction)


class CrossEntropyLoss(Loss):
    """L = −(1/m) Σ log softmax(z)[class], for z of shape (m, classes).

    The target holds class indices, or probabilities in the shape of z.

    >>> round(nn.CrossEntropyLoss()([[0.0, 0.0]], [1]), 4)
    0.6931
    """

    def forward(self, input: Any, target: Any) -> Any:
        return F.cross_entropy(input, target, self.reduction)
