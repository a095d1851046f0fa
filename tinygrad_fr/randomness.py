"""Where new weights and dropout masks come from. Each thread has its own generator."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


class _Source(threading.local):
    generator: Any = None


_source = _Source()


def manual_seed(seed: int) -> None:
    """Make this thread's initial weights, shuffles and dropout masks repeatable.

    >>> tg.manual_seed(0); first = nn.Linear(1, 1).weight.item()
    >>> tg.manual_seed(0); nn.Linear(1, 1).weight.item() == first
    True
    """
    _source.generator = np.random.default_rng(seed)


def generator() -> Any:
    if _source.generator is None:
        _source.generator = np.random.default_rng()
    return _source.generator


@contextmanager
def drawing_from(other: Any) -> Iterator[None]:
    before, _source.generator = _source.generator, other
    try:
        yield
    finally:
        _source.generator = before
