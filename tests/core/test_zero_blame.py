"""Only a path not taken passes zero. Any other 0 × ∞ is the true value, or NaN with a warning."""

import warnings

import numpy as np
import pytest
from measuring import peak_bytes
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_fr as tg
from tinygrad_fr import Value, nn

MASK = np.array([0, -np.inf, 0])


def run(derivative, x):
    """The result, and what was said of the backward pass."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = derivative(np.array(x, float) if np.ndim(x) else x)
    return result, " ".join(str(w.message) for w in caught if "gradient" in str(w.message))


@pytest.mark.parametrize(
    ("derivative", "x", "truth", "op"),
    [
        (tg.grad(lambda p: np.exp(np.sum(np.log(p)))), [0, 2], [2, 0], "log"),
        (tg.grad(lambda x: np.sqrt(x) ** 2), 0.0, 1, "sqrt"),
        (tg.grad(lambda x: np.sum(np.sqrt(x) ** 2)), [0, 4], [1, 1], "sqrt"),
        (tg.grad(lambda x: x**0.5 * x**0.5), 0.0, 1, "power"),
        (tg.grad(lambda x: np.cos(np.sqrt(x))), 0.0, -0.5, "sqrt"),
        (tg.grad(lambda x: 1 / (1 / x)), 0.0, 1, "divide"),
        (tg.grad(lambda p: tg.softmax(np.log(p))[0]), [0, 2], [0.5, 0], "log"),
        (tg.grad(lambda x: np.sqrt(x) @ np.sqrt(x)), [0, 4], [1, 1], "sqrt"),
        (tg.hessian(lambda r: np.linalg.norm(r) ** 2), [0, 0], 2 * np.eye(2), "norm"),
        (tg.hessian(lambda r: np.std(r) ** 2), [1, 1], [[0.5, -0.5], [-0.5, 0.5]], "norm"),
        (tg.hessian(lambda x: abs(x) ** 2), 0.0, 2, "abs"),
        (tg.hessian(lambda x: nn.L1Loss()(x, 0.0) ** 2), 0.0, 2, "abs"),
        (tg.hessian(np.linalg.norm), [0, 0], np.full((2, 2), np.inf), "norm"),
    ],
)
def test_never_a_wrong_finite_number(derivative, x, truth, op):
    result, warning = run(derivative, x)
    assert np.all(~np.isfinite(result) | np.isclose(result, truth))
    assert np.isnan(result).any() and op in warning


def masked_entropy(s):
    p = tg.softmax(s + MASK)
    return -np.sum(np.where(p > 0, p * np.log(p), 0))


def filled_mask(s):
    scores = s * 1
    for i in (1, 3):
        scores[i] = -np.inf
    return tg.logsumexp(scores / s[0])


@pytest.mark.parametrize(
    ("derivative", "x", "truth"),
    [
        (tg.grad(lambda x: np.sum(np.array([0, 1]) * np.sqrt(x))), [0, 4], [0, 0.25]),
        (tg.grad(lambda x: np.sqrt(np.sum(np.array([0, 0]) * x))), [1, 4], [0, 0]),
        (tg.grad(lambda x: np.array([0.0, 1]) @ np.sqrt(x)), [0, 4], [0, 0.25]),
        (tg.grad(lambda x: np.sum(np.sqrt(np.diag([0.0, 1]) @ x))), [1, 4], [0, 0.25]),
        (tg.grad(lambda x: tg.relu(x[0]) * np.sqrt(x[1])), [-1, 0], [0, 0]),
        (tg.grad(lambda x: np.max(np.sqrt(x))), [0, 4], [0, 0.25]),
        (tg.grad(lambda x: np.sum(np.sqrt(np.clip(x, 0, 9)))), [-1, 4], [0, 0.25]),
        (tg.jacobian(np.sqrt), [0, 4], [[np.inf, 0], [0, 0.25]]),
        (tg.grad(lambda z: 1 / (1 + np.exp(-z))), -800.0, 0),
        (tg.grad(lambda z: np.sum(1 / (1 + np.e**-z))), [-800, 0], [0, 0.25]),
        (tg.grad(lambda s: tg.softmax((s + MASK) / s[0])[0]), [1, 5, 1], [0.25, 0, -0.25]),
        (tg.grad(lambda s: np.sum(np.sqrt(tg.softmax(s + MASK)))), [1, 5, 1], [0, 0, 0]),
        (tg.grad(masked_entropy), [1, 5, 1], [0, 0, 0]),
        (tg.grad(filled_mask), [1, 5, 1, 5], [-0.5, 0, 0.5, 0]),
        (tg.grad(lambda s: tg.logsumexp(tg.logsumexp(s + MASK[:, None], 1))), [0, 0], [0.5, 0.5]),
        (tg.hessian(lambda y: 0.0**y), 2.0, 0),
        (tg.hessian(lambda x: x**1 + x**0), 0.0, 0),
        (tg.grad(tg.hessian(lambda x: x**2)), 0.0, 0),
        (tg.hessian(lambda x: np.where(x > 0, x**1.5, 0) ** 2), 0.0, 0),
        (tg.hessian(lambda x: np.sum(abs(x))), [0, 1], np.zeros((2, 2))),
        (tg.hessian(lambda x: np.sum(np.array([0, 1]) * abs(x) ** 2)), [0, 1], np.diag([0, 2])),
    ],
)
def test_a_path_not_taken_passes_zero(derivative, x, truth):
    result, warning = run(derivative, x)
    assert_allclose(result, truth, atol=1e-15)
    assert not warning


def test_backward_warns_too():
    x = Value(0.0)
    with pytest.warns(RuntimeWarning, match="sqrt"):
        (x.sqrt() ** 2).backward()
    assert np.isnan(x.grad)


def test_a_nan_from_the_forward_pass_needs_no_second_warning():
    assert not run(tg.grad(lambda x: x * np.log(x)), -1.0)[1]


def test_a_rejected_branch_in_a_filled_array_costs_no_array_per_write():
    def f(x):
        out = tg.tensor(np.zeros(x.shape))
        for i in range(300):
            out[i] = np.where(x[i] > 0, np.sqrt(x[i]), 0)
        return out.sum()

    x, found = np.resize([0.0, 4.0], 200_000), []
    assert peak_bytes(lambda: found.append(tg.grad(f)(x))) < 20 * x.nbytes
    assert_array_equal(found[0][:4], [0, 0.25, 0, 0.25])
