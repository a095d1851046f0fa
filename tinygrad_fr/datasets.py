"""Three toy problems. Each gives X with one row per sample, and y as a column of 0 and 1."""

from typing import Any

import numpy as np


def xor() -> tuple[Any, Any]:
    """The four cases of exclusive or, which no single neuron can learn.

    >>> X, y = tg.datasets.xor()
    >>> y.ravel()
    array([0., 1., 1., 0.])
    """
    X = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    return X, (X[:, :1] != X[:, 1:]).astype(np.float64)


def blobs(n_samples: int = 100, noise: float = 0.6, seed: int | None = 0) -> tuple[Any, Any]:
    """Two Gaussian clouds around (−1, −1) and (1, 1), which a line nearly separates.

    >>> X, y = tg.datasets.blobs(10)
    >>> X.shape, y.shape
    ((10, 2), (10, 1))
    """
    rng = np.random.default_rng(seed)
    y = _balanced_labels(n_samples, rng)
    return 2 * y - 1 + rng.normal(0, noise, (n_samples, 2)), y


def circles(
    n_samples: int = 100, noise: float = 0.1, factor: float = 0.3, seed: int | None = 0
) -> tuple[Any, Any]:
    """A ring of radius 1 (class 0) around a ring of radius ``factor`` (class 1).

    >>> X, y = tg.datasets.circles(10, noise=0)
    >>> np.allclose(np.hypot(*X.T), np.where(y.ravel(), 0.3, 1))
    True
    """
    rng = np.random.default_rng(seed)
    y = _balanced_labels(n_samples, rng)
    angle = rng.uniform(0, 2 * np.pi, (n_samples, 1))
    on_ring = np.where(y, factor, 1.0) * np.hstack([np.cos(angle), np.sin(angle)])
    return on_ring + rng.normal(0, noise, (n_samples, 2)), y


def _balanced_labels(n_samples: int, rng: Any) -> Any:
    if n_samples < 1:
        raise ValueError(f"n_samples must be at least 1, not {n_samples}.")
    return rng.permutation(np.arange(n_samples) % 2).astype(np.float64)[:, None]
