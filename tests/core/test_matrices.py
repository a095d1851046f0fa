"""Singular matrices, repeated eigenvalues, and the triangle that NumPy does not read."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_fr as tg

TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
REPEATED = [np.diag([1.0, 1, 2]), TURN @ np.diag([1.0, 1, 2]) @ TURN.T]


def slopes(f, A, h=1e-6):
    steps = h * np.eye(A.size).reshape(-1, *A.shape)
    found = np.array([(f(A + step) - f(A - step)) / (2 * h) for step in steps])
    return found.reshape(A.shape + found.shape[1:])


def test_the_determinant_of_a_singular_matrix():
    assert_allclose(tg.grad(np.linalg.det)(np.array([[1.0, 3], [2, 6]])), [[6, -2], [-3, 1]])


@pytest.mark.parametrize(
    "A",
    [np.arange(9.0).reshape(3, 3), np.ones((3, 3)), np.zeros((3, 3)), np.eye(3), np.zeros((1, 1))],
)
def test_a_determinant_is_a_polynomial_at_any_rank(A):
    def by_hand(M):
        return M[0] @ np.cross(M[1], M[2]) if len(M) == 3 else M[0, 0]

    for derivative in (tg.grad, tg.hessian):
        assert_allclose(derivative(np.linalg.det)(A), derivative(by_hand)(A), atol=1e-12)


@pytest.mark.parametrize("f", [np.linalg.cholesky, np.linalg.eigvalsh])
def test_the_upper_triangle_is_not_read(f):
    A = np.array([[4.0, np.nan], [1, 3]])
    gradient = tg.grad(lambda A: np.sum(f(A) ** 3))(A)
    assert gradient[0, 1] == 0
    assert_allclose(gradient, slopes(lambda A: np.sum(f(A) ** 3), A), atol=1e-7)


@pytest.mark.parametrize("A", REPEATED)
@pytest.mark.parametrize(
    "f",
    [
        lambda A: np.sum(np.linalg.eigvalsh(A) ** 3),
        lambda A: np.linalg.eigh(A)[0][2],
        lambda A: np.linalg.eigh(A)[1][:, 2].sum() ** 2,
        lambda A: np.linalg.norm(A, "nuc") + np.linalg.norm(A, 2),
        lambda A: np.linalg.svd(A)[0][:, 0].sum() ** 2,
    ],
)
def test_what_does_not_tell_repeated_values_apart_has_its_true_slope(f, A):
    assert_allclose(tg.grad(f)(A), slopes(f, A), atol=1e-7)


def rebuilt(A):
    values, vectors = np.linalg.eigh(A)
    return np.sum(vectors * (values - 1) @ vectors.T)


@pytest.mark.parametrize("A", REPEATED)
@pytest.mark.parametrize(
    "derivative",
    [
        tg.grad(rebuilt),
        tg.grad(lambda A: np.linalg.eigvalsh(A)[0]),
        tg.grad(lambda A: np.linalg.svd(A)[2][1].sum()),
        tg.hessian(lambda A: np.sum(np.linalg.eigvalsh(A) ** 3)),
        lambda A: tg.jvp(np.linalg.eigvalsh, (A,), (np.ones((3, 3)),))[1],
    ],
)
def test_the_rest_is_nan_with_a_warning(derivative, A):
    with pytest.warns(RuntimeWarning, match="eigenvalue"):
        assert np.isnan(derivative(A)).any()


def test_einsum_broadcasts():
    assert_array_equal(tg.grad(lambda x: np.einsum("i,i", x, [3]))(np.ones(2)), [3, 3])


def test_equal_elements_share_the_blame_of_a_median():
    assert_array_equal(tg.grad(np.median)(np.array([2.0, 1, 2, 9])), [0.5, 0, 0.5, 0])
    assert np.isnan(np.median(tg.tensor([1, np.nan, 2], True)).item())


@pytest.mark.parametrize("side", [0, 2])
def test_the_null_vector_of_a_rectangular_matrix(side):
    def f(a):
        return np.linalg.svd(a if side else a.T)[side][-1, -1] ** 2

    assert tg.gradcheck(f, np.array([[1.0, 2, 3], [4, 5, 7]])).ok


def test_an_eigenvector_of_the_identity_has_no_slope():
    with pytest.warns(RuntimeWarning):
        assert np.isnan(tg.grad(lambda a: np.linalg.eigh(a)[1][0, 1])(np.eye(2))).any()
