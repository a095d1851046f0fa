"""Which parts of a step are the library's own, and so known to be pure."""

from typing import Any

from .. import nn, optim

_CLASSES = {getattr(nn, name) for name in nn.__all__} | {optim.SGD, optim.Adam, optim.AdamW}
_FUNCTIONS = [getattr(nn.functional, name) for name in nn.functional.__all__]
_BEHAVIOUR = ("forward", "update", "step", "memory")


def is_library(part: Any) -> bool:
    """False for a subclass too, and for an instance that has had a method replaced."""
    if type(part) in _CLASSES:
        return not any(method in vars(part) for method in _BEHAVIOUR)
    return any(part is function for function in _FUNCTIONS)
