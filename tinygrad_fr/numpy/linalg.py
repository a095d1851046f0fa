"""So that ``from tinygrad_fr.numpy.linalg import norm`` works."""

from functools import partial

from .namespace import NUMPY

__getattr__ = partial(getattr, NUMPY.linalg)
