"""Prepares and checks what layers and losses are given, so that their ops need not."""

from typing import Any

import numpy as np
from numpy import ndarray

from ..core.tensor import Tensor
from ..core.variable import Variable
from ..numpy.conversion import as_operand, plain
from ..ops.shapes import astype

REDUCTIONS = ("mean", "sum", "none")


def as_node(data: Any) -> Any:
    """``data`` as a Value or a Tensor of floats."""
    if not isinstance(data, Variable):
        data = as_operand(data)
        data = data if isinstance(data, Variable) else Tensor(data)
    return data if data.dtype.kind == "f" else data.astype(np.float64)


def in_dtype(data: Any, dtype: Any) -> Any:
    data = as_operand(data)
    return data if data.dtype == dtype else astype(data, dtype=np.dtype(dtype))


def checked_reduction(reduction: str) -> str:
    if reduction not in REDUCTIONS:
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}.")
    return reduction


def same_samples(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    """A flat (m,) and a column (m, 1) are the same m samples. So are () and (1, 1)."""
    return (*first, 1, 1)[:2] == (*second, 1, 1)[:2] and max(len(first), len(second)) <= 2


def paired(prediction: Any, target: Any) -> tuple[Any, Any]:
    """The prediction as a node, and the target in its shape and dtype. Nothing is broadcast."""
    prediction = as_node(prediction)
    target = in_dtype(target, prediction.dtype)
    shape = prediction.shape
    if target.shape != shape:
        if not same_samples(shape, target.shape):
            hint = " Transpose one of them." if target.shape[::-1] == shape else ""
            raise ValueError(
                f"The prediction has shape {shape}, but the target has shape {target.shape}. "
                f"A loss needs one target for each predicted number.{hint}"
            )
        target = np.reshape(target, shape)
    require_samples(target)
    return prediction, target


def require_samples(prediction: Any) -> None:
    if not prediction.size:
        raise ValueError(f"A loss needs at least one sample, but got shape {prediction.shape}.")


def require_between(data: Any, low: float, high: float, what: str, advice: str = "") -> None:
    values = data if type(data) is ndarray else plain(data)
    # The quickest way to see that all is well. Both functions stop at a NaN, which then fails.
    if (
        type(values) is not ndarray
        or not low <= values.item(values.argmin()) <= values.item(values.argmax()) <= high
    ):
        problem = f"{what} must be between {low} and {high}"
        require(values, (values >= low) & (values <= high), problem, advice)


def require(values: Any, valid: Any, problem: str, advice: str = "") -> None:
    """Raise on the first of ``values`` that is not ``valid``."""
    if hasattr(valid, "guard"):  # Traced by the compiler, which will check at each step.
        valid.guard()
    elif not np.all(valid):
        position = tuple(np.argwhere(~np.asarray(valid))[0])
        row = f" in row {position[0]}" if position else ""
        found = str(np.asarray(values)[position]).removesuffix(".0")
        raise ValueError(f"{problem}, but found {found}{row}. {advice}".rstrip())
