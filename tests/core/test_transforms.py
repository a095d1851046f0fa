"""grad, value_and_grad, jacobian, hessian and define_op."""

import math
from collections import namedtuple

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_fr as tg


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def test_derivatives_equal_scipys_closed_forms():
    x = np.array([0.3, -1.2, 0.8, 2.0])
    assert_allclose(tg.grad(rosenbrock)(x), scipy.optimize.rosen_der(x), rtol=1e-13)
    assert_allclose(tg.hessian(rosenbrock)(x), scipy.optimize.rosen_hess(x), rtol=1e-13)


def test_scipy_minimises_with_value_and_grad():
    result = scipy.optimize.minimize(tg.value_and_grad(rosenbrock), [0, 0, 0], jac=True)
    assert_allclose(result.x, 1, atol=1e-5)


def test_floats_give_floats_at_any_order():
    derivative = np.sin
    for expected in (math.cos(1), -math.sin(1), -math.cos(1), math.sin(1)):
        derivative = tg.grad(derivative)
        assert type(derivative(1)) is float and derivative(1) == pytest.approx(expected, abs=1e-15)
    assert tg.hessian(lambda x: x**3)(2.0) == 12


def test_nested_derivatives_do_not_confuse_their_variables():
    assert tg.grad(lambda x: x * tg.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert tg.grad(lambda x: x * tg.grad(lambda y: x * y)(x))(3.0) == 6
    assert_allclose(tg.grad(lambda x: tg.hessian(rosenbrock)(x)[0, 0])(np.ones(2)), [2400, -400])


def test_containers_keep_their_layout():
    Pair = namedtuple("Pair", "a b")
    parameters = {"W": [np.array([1, 2])], "pair": Pair(3, np.float32(2))}
    found, scale = tg.grad(lambda p, s: s * p["W"][0].sum() * p["pair"].a, (0, 1))(parameters, 2.0)
    assert_array_equal(found["W"][0], [6.0, 6.0], strict=True)
    assert (found["pair"].a, found["pair"].b, scale) == (6, 0, 9)


def test_jacobian_has_the_results_shape_then_the_arguments():
    W, x = np.arange(6.0).reshape(2, 3), np.array([1.0, -1.0, 2.0])
    by_W, by_x = tg.jacobian(np.dot, (0, 1))(W, x)
    assert_array_equal(by_W, np.einsum("ij,k->ijk", np.eye(2), x))
    assert_array_equal(by_x, W)
    assert tg.jacobian(lambda t: {"square": t * t, "one": 1})(3.0) == {"square": 6, "one": 0}
    assert tg.hessian(lambda p: p["a"] ** 2 * p["b"])({"a": 1.0, "b": 2.0})["a"] == {"a": 4, "b": 2}


def test_a_function_may_write_into_its_argument():
    def f(x):
        x[0] = 0
        x *= 2
        return np.sum(x * x)

    x = np.array([1.0, 3.0])
    assert_array_equal(tg.grad(f)(x), [0, 24])
    assert_array_equal(x, [1, 3])


def test_closures_and_no_grad():
    w = tg.tensor([2.0], True)
    with tg.no_grad():
        assert_array_equal(tg.grad(lambda x: (w * x).sum())(np.ones(1)), [2.0], strict=True)
    assert w.grad is None
    tg.grad(lambda x: (x**3).sum())(w).backward()
    assert w.grad == 12


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tg.grad(np.exp)(np.ones(2)), r"shape \(2,\).*jacobian"),
        (lambda: tg.grad(np.exp, 1)(1.0), "argnums"),
        (lambda: tg.grad(lambda x: None)(1.0), "None"),
        (lambda: tg.grad(np.exp)("1"), "'1'"),
        (lambda: tg.jacobian(np.sin)(np.ones(10**6)), "1,000,000 × 1,000,000.*limit"),
        (lambda: tg.hessian(rosenbrock)(np.ones(10**6)), "limit"),
        (lambda: tg.gradients(tg.Value(1.0), tg.tensor(1.0)), "requires_grad"),
    ],
)
def test_bad_requests_are_explained(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_users_op_works_everywhere():
    hypot = tg.define_op(
        "hypot", np.hypot, lambda g, out, x, y: g * x / out, lambda g, out, x, y: g * y / out
    )
    x, y = tg.tensor([3.0, 3.0], True), tg.Value(4.0)
    hypot(x, y).sum().backward()
    assert_allclose([*x.grad, y.grad], [0.6, 0.6, 1.6])
    assert tg.hessian(hypot)(3.0, 4.0) == pytest.approx(16 / 125)
    assert hypot(3, 4) == 5


def test_only_the_rules_that_are_needed_run():
    def never(g, out, x, y):
        raise AssertionError

    times = tg.define_op("times", np.multiply, lambda g, out, x, y: g * y, never)
    x, y = tg.Value(2.0), tg.Value(3.0)
    assert tg.gradients(times(x, y), x) == 3
    assert tg.grad(lambda t: times(t, y))(2.0) == 3
    times(x, y.detach()).backward()
    assert x.grad == 3


def test_a_faulty_op_is_explained():
    def overwrite(x):
        x *= 2
        return x

    x = tg.tensor([1.0, 2.0], True)
    with pytest.raises(ValueError, match=r"Rule 1 of 'f' returned shape \(3,\)"):
        tg.define_op("f", np.exp, lambda g, out, x: np.ones(3))(x).sum().backward()
    with pytest.raises(TypeError, match="returned None"):
        tg.define_op("f", np.exp, lambda g, out, x: None)(x).sum().backward()
    with pytest.raises(TypeError, match="one rule per input"):
        tg.define_op("f", np.add, lambda g, out, x, y: g)(x, x)
    with pytest.raises(ValueError, match="read-only"):
        tg.define_op("f", overwrite, lambda g, out, x: 2 * g)(x)
