"""NumPy's namespace, in which new arrays of floats are tensors, ready to take tracked values.

>>> import tinygrad_fr.numpy as np
>>> w = tg.tensor(3.0, requires_grad=True)
>>> out = np.zeros(2)
>>> out[0] = w * w
>>> out.sum().backward()
>>> w.grad
array(6.)

The modules here hold all that lets NumPy's own functions work on tensors.
"""

from importlib import import_module
from typing import Any

import numpy


def __getattr__(name: str) -> Any:
    if not hasattr(numpy, name):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".namespace", __name__).NUMPY, name)


def __dir__() -> list[str]:
    return dir(numpy)
