"""grad, value_and_grad, jacobian, hessian and define_op."""

import copy
import math
import pickle
from collections import namedtuple

import numpy as np
import pytest
import scipy.optimize
from measuring import calls_made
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


@pytest.mark.parametrize("kind", [tg.Value, tg.Tensor])
def test_a_derivative_is_tracked_if_its_function_uses_tracked_values(kind):
    w = kind(3.0, requires_grad=True)
    (w + tg.grad(lambda x: w * x**2)(2.0) ** 2).backward()
    assert w.grad == 97
    for transform, slope in ((tg.jacobian, 4), (tg.hessian, 2)):
        assert tg.gradients(transform(lambda x: w * x**2)(2.0), w) == slope
    assert tg.gradients(tg.value_and_grad(lambda x: w * w)(2.0)[0], w) == 6


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy])
def test_a_copy_of_an_argument_keeps_the_gradient(clone):
    def f(p):
        twin = clone(p["w"])
        twin *= 3
        return np.sum(twin * p["w"]) + copy.deepcopy(p)["b"]

    found = tg.grad(f)({"w": np.array([1.0, 2.0]), "b": 0.0})
    assert (found["w"].tolist(), found["b"]) == ([6, 12], 1)


def written_under_no_grad(layer, W):
    with tg.no_grad():
        layer.weight[...] = W


@pytest.mark.parametrize(
    "put",
    [
        lambda layer, W: layer.load_state_dict({"weight": W}),
        lambda layer, W: setattr(layer.weight, "data", W),
        lambda layer, W: setattr(layer, "weight", tg.nn.Parameter(W * 1)),
        lambda layer, W: pickle.dumps(W),
        written_under_no_grad,
    ],
)
def test_loading_an_argument_into_a_model_raises(put):
    layer = tg.nn.Linear(2, 1, bias=False)
    with pytest.raises(TypeError, match="drop its gradient"):
        tg.grad(lambda W: put(layer, W) and layer([1.0, 2.0]))(np.ones((1, 2)))
    put(layer, tg.tensor([[1.0, 1.0]], True) * 1)  # Outside a transform, that is what was meant.


def test_what_that_error_advises_works():
    layer = tg.nn.Linear(2, 1, bias=False)

    def f(W):
        layer.weight = W
        return layer([1.0, 2.0])

    assert_array_equal(tg.grad(f)(np.ones((1, 2))), [[1, 2]])


def tree_function(p, scale):
    return {"a": np.sin(p["w"]) * scale, "b": (p["w"] @ p["w"], 2.0)}


def test_vjp_and_jvp_are_the_jacobian_from_either_side():
    w, v, u = np.array([0.3, -1.0]), np.array([2.0, 5.0]), np.array([-1.0, 4.0])
    value, change = tg.jvp(tree_function, ({"w": w}, 3.0), ({"w": v}, 0.5))
    assert_allclose(change["a"], 3 * np.cos(w) * v + np.sin(w) / 2)
    assert (value["b"], change["b"]) == ((1.09, 2), (pytest.approx(2 * w @ v), 0))
    value, pullback = tg.vjp(tree_function, {"w": w}, 3.0)
    for _ in range(2):
        by_p, by_scale = pullback({"a": u, "b": (7, 1)})
        assert_allclose([*by_p["w"], by_scale], [*(3 * np.cos(w) * u + 14 * w), np.sin(w) @ u])
    assert type(value["a"]) is np.ndarray and type(by_scale) is float


def test_vjp_and_jvp_compose_with_the_other_transforms():
    x, v = np.array([0.3, -1.2, 0.8]), np.array([1.0, 2, -1])
    product = scipy.optimize.rosen_hess_prod(x, v)
    assert_allclose(tg.jvp(tg.grad(rosenbrock), (x,), (v,))[1], product)
    assert_allclose(tg.grad(lambda x: tg.jvp(rosenbrock, (x,), (v,))[1])(x), product)
    assert_allclose(tg.grad(lambda x: tg.vjp(rosenbrock, x)[1](1.0)[0] @ v)(x), product)
    assert_allclose(tg.grad(lambda v: tg.jvp(np.exp, (x,), (v,))[1].sum())(v), np.exp(x))
    assert_allclose(tg.grad(lambda v: tg.vjp(np.exp, x)[1](v)[0].sum())(v), np.exp(x))


def test_a_tangent_or_a_blame_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match=r"\(2,\).*\(3,\)"):
        tg.jvp(np.sin, (np.ones(2),), (np.ones(3),))
    with pytest.raises(ValueError, match=r"\(2,\).*\(\)"):
        tg.vjp(np.sin, np.ones(2))[1](1.0)
    with pytest.raises(TypeError, match="tuple"):
        tg.jvp(np.sin, np.ones(2), np.ones(2))


def test_a_tall_jacobian_takes_a_walk_per_column():
    def jacobian(t):
        return tg.jacobian(lambda p: p["k"] * np.exp(-p["rate"] * t))(
            {"k": 2.0, "rate": np.ones(1)}
        )

    t = np.linspace(0, 1, 20_000)
    found = jacobian(t)
    assert_allclose(found["k"], np.exp(-t))
    assert_allclose(found["rate"], (-2 * t * np.exp(-t))[:, None])
    assert calls_made(lambda: jacobian(t)) < 2 * calls_made(lambda: jacobian(t[:20]))


def test_a_tall_jacobian_of_a_rule_that_needs_plain_numbers():
    spread = tg.define_op("spread", lambda x: np.full(9, x), lambda g, out, x: math.fsum(g))
    assert_array_equal(tg.jacobian(spread)(1.0), np.ones(9))
