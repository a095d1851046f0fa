"""Autograd, the closed forms and the reference values all agree, factor by factor."""

from functools import partial

import numpy as np
import pytest
from cases import A, B, C, graph_a, graph_b, model_c
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_fr as tg
from tinygrad_fr import analytic, nn

same = partial(np.testing.assert_allclose, rtol=0, atol=1e-12)
LOSSES = {"mse": nn.MSELoss(), "mae": nn.L1Loss(), "log_loss": nn.BCELoss()}


def test_case_a():
    graph, closed = graph_a(), analytic.perceptron(A.X, A.y, A.w, A.b)
    graph.a.retain_grad()
    graph.L.backward()
    for ours, theirs, reference in [
        (graph.L.item(), closed.loss, A.L),
        (graph.a.grad, closed.dL_da, A.dL_da),
        (graph.w.grad, closed.dL_dw, A.dL_dw),
        (graph.b.grad, closed.dL_db, A.dL_db),
    ]:
        same(ours, reference)
        same(theirs, reference)
    same(tg.gradients(graph.a.sum(), graph.z), closed.da_dz)
    same(tg.jacobian(lambda w: A.X @ w + A.b)(A.w), closed.dz_dw)
    same(analytic.log_loss(closed.a, A.y), A.L)


@pytest.mark.parametrize("by_hand", [False, True])
def test_case_b(by_hand):
    g, closed = graph_b(by_hand), analytic.perceptron(B.x, B.y, B.w, B.b)
    g.L.backward()
    reference = [B.z, B.a, B.L, B.dL_da, B.da_dz, *B.dL_dw, B.dL_db]
    slope = tg.gradients(g.a, g.z)
    same([g.z.data, g.a.data, g.L.data, g.a.grad, slope, g.w1.grad, g.w2.grad, g.b.grad], reference)
    same(np.hstack([*closed[:5], closed.dL_dw, closed.dL_db]), reference)


def check_every_factor(model, x, e, cost):
    linears, activations = list(model[::2]), list(model[1::2])
    names = [type(layer).__name__.lower() for layer in activations]
    weights, biases = [p.weight.data for p in linears], [p.bias.data for p in linears]
    closed = analytic.network(x, e, weights, biases, names, cost)
    outputs, sums = [tg.tensor(x, True)], []
    for linear, activation in zip(linears, activations):
        sums.append(linear(outputs[-1]).retain_grad())
        outputs.append(activation(sums[-1]).retain_grad())
    loss = LOSSES[cost](outputs[-1], e)
    loss.backward()
    same(loss.item(), closed.cost)
    for layer, linear, before, o, y in zip(closed.layers, linears, outputs, sums, outputs[1:]):
        slope = tg.gradients(y.sum(), o)
        ours = before.data, o.data, y.data, y.grad, slope, o.grad
        for factor, expected in zip(
            (*ours, linear.weight.grad, linear.bias.grad, before.grad), layer
        ):
            assert (factor.shape, factor.dtype) == (expected.shape, expected.dtype)
            same(factor, expected)
    return closed


def test_case_c():
    cost, (hidden, output) = check_every_factor(model_c(), C.x, C.e, "mse")
    same(cost, C.C)
    same(output.dC_dy, C.dC_dy)
    same(output.delta, C.output_delta)
    same(output.dC_dx, C.hidden_blame)
    same(hidden.delta, C.hidden_delta)


@given(
    sizes=st.lists(st.integers(1, 6), min_size=2, max_size=6),
    batch=st.sampled_from([(), (1,), (7,)]),
    cost=st.sampled_from(list(LOSSES)),
    seed=st.integers(0, 10**6),
)
def test_random_networks(sizes, batch, cost, seed):
    tg.manual_seed(seed)
    rng = np.random.default_rng(seed)
    layers = []
    for n, m in zip(sizes, sizes[1:]):  # noqa: RUF007
        layers += [nn.Linear(n, m), (nn.Sigmoid, nn.Tanh)[rng.integers(2)]()]
    if cost == "log_loss":
        layers[-1] = nn.Sigmoid()
    x, e = rng.normal(size=(*batch, sizes[0])), rng.random((*batch, sizes[-1]))
    check_every_factor(nn.Sequential(*layers), x, e, cost)


def test_closed_forms_never_broadcast_and_survive_saturation():
    assert analytic.mse([[0], [2]], [0, 2]) == 0
    with pytest.raises(ValueError, match=r"\(3, 2\).*\(3,\)"):
        analytic.mse(np.ones((3, 2)), np.ones(3))
    closed = analytic.perceptron([[1.0], [1.0]], [0, 1], [5000.0], 0)
    assert (closed.loss, closed.dL_db, closed.dL_da[1]) == (2500, 0.5, -0.5)


def test_descent_and_stopping_rule():
    same(analytic.descend([1, 2], [10, -10], 0.1), [0, 3])
    assert analytic.has_settled([[3], [[4]]], 5.1) and not analytic.has_settled([[3], [[4]]], 5)
