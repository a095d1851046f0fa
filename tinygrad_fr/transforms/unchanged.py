"""Calls a function that was written for NumPy on tracked arguments.

Most such code runs as it is. What makes or converts arrays does not, so it runs again with
stand-ins for NumPy, after its first attempt has been undone. The first time, the result is also
held against a plain run.
"""

import copy
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from ..core.mode import mode
from ..core.variable import Variable
from ..numpy.conversion import as_operand, plain
from ..numpy.namespace import original_of, swapping
from ..promises.advice import CutError
from ..randomness import generator
from .swap import Surroundings, lock, stand_ins
from .trees import flatten, mapped, paths

# From a function's arguments, and whether a list of numbers is one vector, to tracked arguments.
Tracker = Callable[[Sequence[Any], bool], list[Any]]


class _Way(NamedTuple):
    swaps: bool
    vectors: bool


_AS_IT_IS, _SWAPPED, _VECTORS = _Way(False, False), _Way(True, False), _Way(True, True)
_TYPE_TESTS = {"isinstance", "type", "hasattr", "isscalar"}
_MOST_REMEMBERED = 1024

_runs_as_it_is: WeakSet[Any] = WeakSet()
_ways: dict[Any, _Way] = {}  # What worked for this code, its helpers' included.


def is_vector(x: Any) -> bool:
    return type(x) is list and bool(x) and all(isinstance(n, (int, float, np.number)) for n in x)


def leaves_of(tree: Any, vectors: bool) -> tuple[list[Any], Callable[[Any], Any]]:
    """As ``flatten``. With ``vectors``, a flat list of numbers is one leaf."""
    if not vectors:
        return flatten(tree)
    found: list[Any] = []
    mapped(lambda _, leaf: found.append(leaf), tree, is_vector)
    return found, lambda new: mapped(partial(_next_of, iter(new)), tree, is_vector)


def _next_of(leaves: Iterator[Any], *_: Any) -> Any:
    return next(leaves)


def call_unchanged(f: Any, args: Sequence[Any], kwargs: Any, tracked: Tracker) -> Any:
    """``f(*tracked(args), **kwargs)``, in the first way that gives what ``f`` gives on arrays."""
    ways = [_AS_IT_IS, _SWAPPED]
    if type(f).__hash__ and f in _runs_as_it_is:
        try:
            return f(*tracked(args, False), **kwargs)
        except Exception as first_error:
            if not _may_be_ours(first_error):
                raise
            ways.remove(_AS_IT_IS)
    if any(map(is_vector, leaves_of(tuple(args), vectors=True)[0])):
        ways.append(_VECTORS)

    surroundings = Surroundings(f, args, kwargs)
    key = frozenset(function.__code__ for function in surroundings.functions)
    if (known := _ways.get(key)) in ways:
        with suppress(_Failed):
            return _attempt(known, surroundings, f, args, kwargs, tracked)
    # Neither a test of types nor an iterator gives a second chance, so those are swapped first.
    tests_types = any(_TYPE_TESTS & _all_names(x.__code__) for x in surroundings.functions)
    is_repeatable = not any(isinstance(x, Iterator) for x in surroundings.found)
    ways.sort(key=lambda way: not way.swaps and (tests_types or not is_repeatable))
    start, reference = _Start(f, args, kwargs), None
    for way in ways:
        if reference is None and (way.swaps or tests_types) and is_repeatable:
            reference = start.plain_run()
        try:
            result = _attempt(way, surroundings, f, args, kwargs, tracked)
            if reference and not _agree(result, reference[0]):
                start.undo()
                if _agree((start.plain_run() or [None])[0], reference[0]):
                    raise _Failed(_differs(f))
                result = _attempt(way, surroundings, f, args, kwargs, tracked)  # It is random.
        except _Failed as failure:
            error = failure.args[0]
            start.undo()
            continue
        if len(_ways) > _MOST_REMEMBERED:
            _ways.clear()
        _ways[key] = way
        return result
    raise error


class _Failed(Exception):
    """This way did not work, but another might."""


def _attempt(
    way: _Way, surroundings: Surroundings, f: Any, args: Any, kwargs: Any, tracked: Tracker
) -> Any:
    arguments = tracked(args, way.vectors)
    try:
        if way.swaps:
            with stand_ins(surroundings, [f, *arguments], kwargs) as ((g, *arguments), keywords):
                return g(*arguments, **keywords)
        result = f(*arguments, **kwargs)
    except Exception as error:
        if _may_be_ours(error):
            raise _Failed(_explained(error)) from None
        raise
    with suppress(TypeError):  # Not every function can be referred to weakly.
        _runs_as_it_is.add(f)
    return result


def _may_be_ours(error: Exception) -> bool:
    return isinstance(error, (TypeError, AttributeError)) or isinstance(error.__cause__, CutError)


def _explained(error: Exception) -> BaseException:
    """NumPy hides our error behind one of its own, and Python's does not say what to write."""
    if isinstance(error.__cause__, CutError):
        return error.__cause__.with_traceback(error.__traceback__)
    if isinstance(error, AttributeError) and isinstance(error.obj, Variable):
        advice = f"do without .{error.name}, or use .data.{error.name} if it needs no gradient"
        return CutError(f"{error}.", advice, error.__traceback__)
    return error


def _differs(f: Any) -> CutError:
    return CutError(
        f"{getattr(f, '__name__', 'f')} gives another value on tracked arguments than on "
        "plain ones, so its gradient would not be that of its value.",
        "look in the function for a test of types, such as type(x) is np.ndarray, and drop it",
    )


class _Start:
    """All that a run may change, as it was before the first."""

    def __init__(self, f: Any, args: Sequence[Any], kwargs: Any) -> None:
        self._call = f, args, kwargs
        self._reach = Surroundings(f, args, kwargs, with_numbers=True)
        sources: list[Any] = [
            random,
            *(x for x in self._reach.found if isinstance(x, random.Random)),
        ]
        self._states = [(x.setstate, x.getstate()) for x in sources]
        if "numpy.random" in sys.modules:
            kinds = np.random.Generator, np.random.RandomState
            sources = [
                np.random,
                generator(),
                *(x for x in self._reach.found if isinstance(x, kinds)),
            ]
            self._states += map(_state_of, sources)

    def undo(self) -> None:
        with lock:
            self._reach.undo()
        for restore, state in self._states:
            restore(state)

    def plain_run(self) -> list[Any] | None:
        """The function's result on arrays, in a list; or None if it does not run on them."""
        f, args, kwargs = self._call
        before = swapping.is_on, mode.transforming
        swapping.is_on = mode.transforming = False
        try:
            with np.errstate(all="ignore"):
                return [copy.deepcopy(f(*map(_as_plain, args), **kwargs))]
        except Exception:
            return None
        finally:
            swapping.is_on, mode.transforming = before
            self.undo()


def _state_of(source: Any) -> tuple[Callable[[Any], Any], Any]:
    if hasattr(source, "get_state"):
        return source.set_state, source.get_state(legacy=False)
    bits = source.bit_generator
    return lambda state: setattr(bits, "state", state), bits.state


def _as_plain(argument: Any) -> Any:
    if not any(isinstance(x, Variable) for _, x in paths(argument)):
        return original_of(argument)
    return mapped(lambda _, x: copy.copy(plain(x)) if isinstance(x, Variable) else x, argument)


def _agree(result: Any, reference: Any) -> bool:
    """To within rounding, since a sum may run in another order, or in another precision."""
    ours, theirs = _numbers_in(result), _numbers_in(reference)
    slack = 1e-5 * np.max(abs(theirs), initial=1e-4, where=np.isfinite(theirs))
    return ours.shape == theirs.shape and np.allclose(ours, theirs, 0, slack, equal_nan=True)


def _numbers_in(tree: Any) -> Any:
    leaves = (x for x in flatten(tree)[0] if hasattr(x, "shape") or isinstance(x, (int, float)))
    return np.concatenate([[], *(np.ravel(plain(as_operand(x))) for x in leaves)])


def _all_names(code: Any) -> set[str]:
    inner = (_all_names(x) for x in code.co_consts if hasattr(x, "co_names"))
    return set(code.co_names).union(*inner)
