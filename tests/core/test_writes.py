"""The gradient is that of the forward pass that ran, and a write takes effect or raises."""

import numpy as np
import pytest
from measuring import peak_bytes
from numpy.testing import assert_array_equal

import tinygrad_fr as tg
from tinygrad_fr import Value, optim

sizes = pytest.mark.parametrize("size", [3, 3000])  # Large tensors are not copied so readily.


def in_place(x):
    with tg.no_grad():
        x += 7


def by_item(x):
    with tg.no_grad():
        x[:] = 10


def by_optimiser(x):
    x.grad = np.full(x.shape, -7.0)
    optim.SGD([x], lr=1).step()
    x.grad = None


WRITES = [
    lambda x: x.data.fill(10),
    lambda x: x.numpy().fill(10),
    lambda x: np.add.at(x.data, np.arange(x.size), 7),
    lambda x: setattr(x, "data", [10] * x.size),
    in_place,
    by_item,
    by_optimiser,
]


@sizes
@pytest.mark.parametrize("write", WRITES)
def test_write_after_forward(write, size):
    x = tg.tensor([3.0] * size, True)
    y = (x * x).sum()
    write(x)
    y.backward()
    assert set(x.grad) == {6}
    assert set(x.data) == {10} and x.sum().item() == 10 * size


def test_write_after_forward_on_a_value():
    x = Value(3.0)
    h = x * x
    y = h.exp()
    x.data, h.data, y.data = 10, 0, 0
    y.backward()
    assert x.grad == 6 * np.exp(9)


def test_write_after_forward_does_not_change_second_derivatives():
    x = tg.tensor(3.0, True)
    y = x**3
    x.data = 10.0
    x + 0
    assert tg.gradients(tg.gradients(y, x, create_graph=True), x) == 18


@sizes
def test_a_view_taken_earlier_stays_live_and_harmless(size):
    x = tg.tensor([3.0] * size, True)
    view = x.data[:2][:1]
    y = (x * x).sum()
    view[0] = 5
    y.backward()
    assert (x.grad[0], x[0].item(), (x + 0).data[0]) == (6, 5, 5)
    optim.SGD([x], lr=0.5).step()
    assert view[0] == 2
    view[0] = 1
    assert (x * 2).data[0] == 2


def test_the_callers_arrays_are_copied():
    w, b, index, start = tg.tensor([1.0, 1], True), np.array([2.0]), np.array([0]), np.array([1.0])
    y = w[index] * b
    b[0], index[0] = 9, 1
    y.backward(start)
    start[0] = 5
    assert_array_equal(w.grad, [2, 0])


def test_each_gradient_is_its_own_array():
    a, b = tg.tensor([1.0], True), tg.tensor([1.0], True)
    (a + b).sum().backward()
    a.grad[0] = 5
    a.grad *= 2
    assert (a.grad[0], b.grad[0]) == (10, 1)
    first, second = tg.gradients((a + b).sum(), [a, b])
    assert not np.shares_memory(first, second)


def test_a_write_through_a_slice_reaches_the_tensor():
    w = tg.tensor(np.zeros((2, 2)), True)
    with tg.no_grad():
        w[0][1] = 5
        w.T[0] += 1
        for row in w:
            row *= 2
        w.ravel()[3:][0] = 7
    assert_array_equal(w.data, [[2, 10], [2, 7]])
    assert w.is_leaf and w.requires_grad


def test_a_write_that_cannot_take_effect_raises():
    w = tg.tensor(np.zeros((2, 2)), True)
    with pytest.raises(RuntimeError, match="no_grad"):
        w[0][1] = 5
    with pytest.raises(RuntimeError, match="no_grad"):
        w -= 1
    with pytest.raises(TypeError, match=r"t\.data\[i\] ="):
        w[0, 1].data = 5.0
    with pytest.raises(TypeError, match=r"t\.data\[i\] ="):
        w[0][1].data += 5
    with pytest.raises(TypeError, match="item assignment"):
        w[0, 1].data[...] = 5
    with pytest.raises(ValueError, match=r"\(\).*\(2,\)"):
        w[0].data = 5.0
    with pytest.raises(ValueError, match="read-only"):
        np.diag(w).data[1] = 5
    with pytest.raises(ValueError, match="read-only"):
        np.broadcast_to(w, (2, 2, 2))[0] = 5
    with pytest.raises(ValueError, match="read-only"):
        np.putmask(w.detach(), np.ones((2, 2)), 5)
    with pytest.raises(RuntimeError, match="no_grad"):
        np.exp(w, out=w)
    with pytest.raises(ValueError, match=r"\(3,\).*\(2, 2\)"):
        w.data = np.ones(3)
    with pytest.raises(TypeError, match="round"):
        tg.tensor([1, 2])[0] = w[0, 0]
    assert not w.data.any()


@sizes
def test_filling_a_tensor_in_a_loop(size):
    rate = tg.tensor(2.0, True)
    h = tg.tensor(np.ones(size))
    before = (h * rate).sum()
    for i in (1, 2):
        h[i] = h[i - 1] * rate
    h[1:][0] += rate
    (before + (h * h)[:3].sum()).backward()  # size·r + 1 + 4r² + r⁴
    assert rate.grad == size + 16 + 32


def test_in_place_operators_alias_as_in_numpy():
    def f(x):
        h = x * 1
        same = h
        h += x
        first = total = x.sum()
        total += 1
        return same.sum() * first

    x = np.array([1.0, 2.0])
    value, gradient = tg.value_and_grad(f)(x)
    assert value == f(x) == 18
    assert_array_equal(gradient, [12, 12])


def test_updating_values_in_place():
    w, x = Value(1.0), Value(2.0)
    with tg.no_grad():
        for parameter in [w]:
            parameter -= 0.25
        total = w
        total += x
        with pytest.raises(TypeError, match=r"w\.data -="):
            w -= x
    assert (w.data, total.data, w.requires_grad) == (0.75, 2.75, True)


def test_freezing_later_does_not_change_a_recorded_graph():
    w, x = tg.tensor(2.0, True), tg.tensor(3.0)
    y = w * x * (x + 1)
    x.requires_grad = True
    w.requires_grad = False
    w.requires_grad = True
    y.backward()
    assert (w.grad, x.grad) == (12, None)


def test_a_grad_that_is_held_stays_live():
    w = tg.tensor([1.0], True)
    h = (w * 3).retain_grad()
    h.sum().backward()
    g, inner = w.grad, h.grad
    for _ in range(3):
        g[:] = inner[:] = 0
        h.sum().backward()
    assert g is w.grad and (g, inner) == (3, 1)
    optim.SGD([w]).zero_grad(set_to_none=False)
    assert g is w.grad and g == 0


@pytest.mark.parametrize("kind", [Value, tg.Tensor])
def test_zero_grad_reaches_a_frozen_parameter(kind):
    w = kind(1.0, requires_grad=True)
    optimizer = optim.SGD([w])
    (3 * w).backward()
    w.requires_grad = False
    optimizer.zero_grad()
    w.requires_grad = True
    (3 * w).backward()
    assert w.grad == 3


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: [x], lambda x: {"k": (x,)}])
@pytest.mark.parametrize("make", [tg.tensor, np.array, lambda x: Value(x, requires_grad=False)])
def test_an_ops_keywords_are_those_of_the_forward_pass(wrap, make):
    def first(tree):
        return first(tree["k"]) if isinstance(tree, dict) else np.ravel(tree)[0]

    scale = tg.define_op("scale", lambda x, k: x * first(k), lambda g, out, x, k: g * first(k))
    x, k = tg.tensor(1.0, True), make(2.0)
    y = scale(x, k=wrap(k))
    if isinstance(k, Value):
        k.data = 5.0
    else:
        k[...] = 5.0
    y.backward()
    assert x.grad == 2


@pytest.mark.parametrize("make", [tg.tensor, np.array])
def test_bounds_and_shapes_are_those_of_the_forward_pass(make):
    x, n = tg.tensor([1.0, 2.0, 3.0], True), make(1)
    y = x[n:].sum() + x.reshape(n, -1).sum(n).sum() + x[None].max(axis=n).sum()
    n[...] = 0
    y.backward()
    assert_array_equal(x.grad, [1, 2, 3])


def test_an_array_used_in_a_loop_is_kept_once():
    A, h = np.eye(1000), tg.tensor(np.ones(1000), True)

    def loop():
        state = h
        for step in range(300):
            A[0, 0] = 1 if step < 299 else 3
            state = A @ state if step % 2 else A.T @ state
        A[...] = 0
        state.sum().backward()

    assert peak_bytes(loop) < 5 * A.nbytes
    assert (h.grad[0], h.grad[1]) == (3, 1)
