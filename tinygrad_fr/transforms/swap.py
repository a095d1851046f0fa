"""Puts stand-ins for NumPy wherever a function can reach it, for the length of one call.

In any other thread the stand-ins are the real thing, and whoever leaves last puts that back.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from operator import is_
from types import CellType, FunctionType
from typing import Any

import numpy as np

from ..core.tensor import Tensor
from ..numpy.namespace import Borrowed, in_this_thread, looks_like, original_of, swapping, tracking
from .reach import MISSING, Contents, Reach, holds_only_scalars, is_ours, names_in, package_of, put
from .trees import mapped, paths

lock = threading.RLock()

# For each place that holds a stand-in: what it held, the stand-in, and how many calls rely on it.
_swapped: dict[tuple[int, Any], list[Any]] = {}


class Surroundings(Reach):
    """What ``f`` and its arguments can reach, as it is without anybody's stand-ins.

    ``with_numbers`` also keeps the contents of arrays, for ``undo``.
    """

    def __init__(self, f: Any, *arguments: Any, with_numbers: bool = False) -> None:
        package = package_of(getattr(f, "__func__", f))
        self.own_package = "" if package in ("numpy", "scipy") else package
        self._with_numbers = with_numbers
        with lock:
            super().__init__(f, *arguments)
        self.functions = [x for x, contents in self.places if contents and "a function" in contents]
        self.names = {name for x in self.functions for name in names_in(x.__code__)[0]}

    def contents(self, x: Any) -> Contents | None:
        if isinstance(x, (np.ndarray, Tensor)) and not self._with_numbers:
            return None
        if isinstance(x, np.vectorize):
            return {"pyfunc": x.pyfunc}
        found = super().contents(x)
        if not (found and _swapped):
            return found
        if isinstance(x, list):
            return {key: tuple(map(original_of, items)) for key, items in found.items()}
        return {key: original_of(y) for key, y in found.items() if y is not looks_like}

    def slots(self) -> Iterator[tuple[Any, Any, Any]]:
        """Each container, key and value that could take a stand-in."""
        for x, contents in self.places:
            if type(x) is list:
                items = enumerate(contents["a list's items"])
                yield from ((x, n, item) for n, item in items if not holds_only_scalars(item))
            elif type(x) is FunctionType and contents:
                names = {*names_in(x.__code__)[0]}
                yield from ((x.__globals__, n, y) for n, y in contents.items() if n in names)
                yield x, "__defaults__", x.__defaults__
            elif contents and isinstance(x, (dict, CellType, type)):
                yield from ((x, key, y) for key, y in contents.items())
            elif contents and "__bases__" in contents:  # A module of the user's.
                yield from ((vars(x), key, y) for key, y in contents.items() if key in vars(x))


@contextmanager
def stand_ins(surroundings: Surroundings, arguments: list[Any], keywords: Any) -> Iterator[Any]:
    """Gives the arguments to call with, in which arrays have stand-ins too."""
    made: dict[int, Any] = {}

    def stand_in(x: Any) -> Any:
        if id(x) not in made:
            made[id(x)] = (
                x,
                rebuilt(x) if isinstance(x, (tuple, partial)) else tracking(x, in_this_thread),
            )
        return made[id(x)][1]

    def rebuilt(x: Any) -> Any:
        """What cannot be changed in place is replaced as a whole."""
        old = (x.func, *x.args) if isinstance(x, partial) else x
        new: Any = list(map(stand_in, old))
        if all(map(is_, old, new)):
            return x
        return (
            partial(new[0], *new[1:], **x.keywords)
            if isinstance(x, partial)
            else getattr(x, "_make", tuple)(new)
        )

    held = []
    was_on, swapping.is_on = swapping.is_on, True
    try:
        with lock:
            wanted = [(x, key, y, stand_in(y)) for x, key, y in surroundings.slots()]
            if "isinstance" in surroundings.names:
                modules = (function.__globals__ for function in surroundings.functions)
                wanted += [(x, "isinstance", MISSING, looks_like) for x in modules]
            for x, key, old, new in wanted:
                if new is not old and (old is not MISSING or x.get(key, new) is new):
                    entry = _swapped.setdefault((id(x), key), [old, new, 0])
                    held.append((x, key))
                    entry[2] += 1
                    _set(x, key, entry[1])
        yield list(map(stand_in, arguments)), {key: stand_in(x) for key, x in keywords.items()}
    finally:
        swapping.is_on = was_on
        with lock:
            for x, key in held:
                old, new, users = entry = _swapped[id(x), key]
                entry[2] -= 1
                if users == 1:
                    del _swapped[id(x), key]
                    if _get(x, key) is new:  # Unless the function has put something else there.
                        _set(x, key, old)
            if not was_on:
                _tidy_up(surroundings)


def _tidy_up(surroundings: Surroundings) -> None:
    """What the function has stored, as in ``self.cache = np.eye(3)``, must be NumPy's own."""
    has_own_tensors = any(map(is_ours, surroundings.found))
    walked = set(map(id, surroundings.found))

    def is_foreign(x: Any) -> bool:
        is_new = type(x) is Tensor and not (x.requires_grad or has_own_tensors)
        return is_new or (isinstance(x, Borrowed) and not _swapped)

    def restored(_: Any, x: Any) -> Any:
        return original_of(np.array(x) if type(x) is Tensor else x) if is_foreign(x) else x

    for x, _ in surroundings.changed():
        now = dict(enumerate(x)) if type(x) is list else surroundings.contents(x) or {}
        for key, value in now.items():
            is_unseen = id(value) not in walked and key != "a function"
            if is_unseen and any(is_foreign(y) for _, y in paths(value)):
                _set(x, key, mapped(restored, value))


def _get(x: Any, key: Any) -> Any:
    if isinstance(x, list):
        return x[key] if key < len(x) else MISSING
    return x.get(key, MISSING) if isinstance(x, dict) else getattr(x, key, MISSING)


def _set(x: Any, key: Any, value: Any) -> None:
    if key == "__defaults__":
        x.__defaults__ = value
    else:
        x.__setitem__(key, value) if isinstance(x, list) else put(x, key, value)
