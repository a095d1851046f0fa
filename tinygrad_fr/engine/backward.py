"""``backward()``: blame the graph, and store the results in ``.grad``."""

from typing import Any

import numpy as np

from .arraylike import plain
from .blame import blame_leaves, with_zero_blame_rule
from .node import Node
from .release import release_outdated


def backward(root: Node, gradient: Any = None) -> None:
    if not root.tracked:
        raise RuntimeError(
            "backward() found nothing to differentiate: this result does not depend on anything "
            "with requires_grad=True. Was it computed under no_grad(), or from .data, .item() or "
            ".detach()? To update a parameter, write w.data -= ..., not w = w - ..."
        )
    found: dict[Any, Any] = with_zero_blame_rule(blame_leaves, root, seed_for(root, gradient))
    for leaf, blame in found.items():
        # Leaves accumulate; nothing else does.
        leaf.grad = blame if leaf.grad is None else leaf.grad + blame
    release_outdated(root, found)


def seed_for(root: Node, gradient: Any = None) -> Any:
    """The blame that the walk starts from: ∂root/∂root = 1, unless another is given."""
    value = root.value
    if type(value) is float:
        return 1.0 if gradient is None else float(plain(gradient))
    if gradient is None:
        if not value.ndim:
            return value.dtype.type(1)
        if value.size != 1:
            raise ValueError(
                f"A gradient needs a single number to start from, but this result has shape "
                f"{value.shape}. Reduce it with .sum() or .mean(), or pass backward(gradient) an "
                "array of that shape."
            )
        return np.ones(value.shape, value.dtype)
    seed = np.array(plain(gradient), value.dtype)
    if seed.shape != value.shape:
        raise ValueError(
            f"The gradient given has shape {seed.shape}, but the result has shape {value.shape}."
        )
    return seed
