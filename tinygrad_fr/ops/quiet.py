"""Calls a function as under ``np.errstate(all="ignore")``, which is slow to enter."""

from collections.abc import Callable
from contextvars import copy_context
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")

with np.errstate(all="ignore"):
    _QUIET = copy_context()


def quietly(function: Callable[..., Result], *arguments: Any) -> Result:
    return _QUIET.copy().run(function, *arguments)
