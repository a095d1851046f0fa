"""The module names under which version 0.1.0 pickled Values and Tensors."""

import sys
from types import SimpleNamespace

from .core.tensor import Tensor
from .core.value import Value
from .promises.no_silent_cut import rebuilt

_NAMES = SimpleNamespace(Tensor=Tensor, Value=Value, _copy_without_history=rebuilt)
sys.modules |= {f"{__name__}.{old}": _NAMES for old in ("tensor", "value", "variable")}  # type: ignore[misc]
