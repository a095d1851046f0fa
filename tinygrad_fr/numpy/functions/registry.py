"""The table of NumPy's functions that work on operands. Each is written with ops."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...ops import BUILT_IN
from ..conversion import as_operand

Function = Callable[..., Any]

FUNCTIONS: dict[Any, Function] = {
    op.forward: op for op in BUILT_IN.values() if isinstance(op.forward, np.ufunc)
}


def named(name: str) -> Any:
    """``np.<name>``, or None if this version of NumPy lacks it."""
    found: Any = np
    for part in name.split("."):
        found = vars(found).get(part)
    return found


def implements(*names: str, arrays: int = 1) -> Callable[[Function], Function]:
    """Register a function under NumPy's ``names``. Its first ``arrays`` arguments become operands.

    It takes only the keywords that it supports, so Python itself names any other in a TypeError.
    """

    def register(function: Function) -> Function:
        def converting(*args: Any, **kwargs: Any) -> Any:
            return function(*map(as_operand, args[:arrays]), *args[arrays:], **kwargs)

        FUNCTIONS.update(dict.fromkeys(filter(None, map(named, names)), converting))
        return converting

    return register
