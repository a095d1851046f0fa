"""What is a view in NumPy is a view here, and what is a copy is a copy."""

import numpy as np
import pytest
from measuring import calls_made, peak_bytes
from numpy.testing import assert_allclose, assert_array_equal
from view_programs import LAYOUTS, check

import tinygrad_fr as tg
from tinygrad_fr import Value, optim


@pytest.mark.filterwarnings("ignore:Conversion of an array")  # Old NumPy lets t[0] take a (1,).
@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_programs_agree_with_numpy(layout):
    for seed in range(120):
        check(seed, LAYOUTS[layout])


def test_a_view_sees_later_writes():
    x = tg.tensor([1.0, 2.0], True)
    h = x * 1
    v = h[:1]
    h *= 3
    v.sum().backward()
    assert v.item() == 3
    assert_array_equal(x.grad, [3, 0])


def test_a_stencil_made_of_views():
    def smooth(u):
        left, middle, right = u[:-2], u[1:-1], u[2:]
        for _ in range(3):
            middle += (left - 2 * middle + right) / 4
        u[1:] = u[:-1]
        return u

    x = np.array([0.0, 4, -1, 2, 8])
    assert_array_equal(smooth(tg.tensor(x)).data, smooth(x.copy()))
    assert_allclose(tg.jacobian(smooth)(x), smooth(np.eye(5)))  # It is linear.


def test_no_write_is_lost():
    flat = tg.tensor(np.zeros(4))
    M = flat.reshape(2, 2)
    M[0][1] = 5
    assert (M.tolist(), flat.tolist()) == ([[0, 5], [0, 0]], [0, 5, 0, 0])
    a, b = flat[:], flat[:]
    del flat, M
    a[0] = 4
    assert b[0] == 4


def test_a_copy_is_not_written_through():
    A = tg.tensor([[1.0, 2], [3, 4]])
    d = A.T.reshape(-1)
    d -= d.mean()
    assert np.sum(d**2) + np.sum(A**2) == 35


def test_an_array_without_axes_is_changed_in_place():
    def increment(t):
        t += 1

    t = tg.tensor(0.0)
    for _ in range(3):
        increment(t)
    assert t.item() == 3


@pytest.mark.parametrize("step", [tg.tensor(1.0), np.ones(1)])
def test_an_update_of_a_value_that_could_not_take_effect_raises(step):
    p = Value(1.0)
    with tg.no_grad(), pytest.raises(TypeError, match=r"w\.data -="):
        p += step


def test_the_data_of_a_view_is_a_view():
    w = tg.tensor([[1.0, 2], [3, 4]], True)
    column, before = w.T[0], (w * w).sum()
    held = column.data
    w[0].data *= 2
    w[1].data[1] = 7
    assert (w.tolist(), column.tolist(), held.tolist()) == ([[2, 4], [3, 7]], [2, 3], [2, 3])
    held[1] = 9
    assert w[1, 0] == column[1] == 9
    w[0].data = [0, 1]
    assert (w.tolist(), held.tolist()) == ([[0, 1], [9, 7]], [2, 9])
    before.backward()
    assert_array_equal(w.grad, [[2, 4], [6, 8]])


@pytest.mark.parametrize("rows", [False, True])
def test_setting_data_rebinds(rows):
    a, b = tg.tensor([[1.0], [2.0]]) if rows else (tg.tensor([1.0]), tg.tensor([2.0]))
    a.data, b.data = b.data, a.data
    assert (a.item(), b.item()) == (2, 1)


def test_what_was_taken_before_rebinding_keeps_its_numbers():
    w = tg.tensor([1.0, 2.0], True)
    array, view = w.data, w[:1]
    w.data = w.data - 1
    array[1] = 8
    (view * w).sum().backward()
    assert (array.tolist(), view.item(), w.tolist()) == ([1, 8], 1, [0, 1])
    assert_array_equal(w.grad, [2, 1])


def test_a_view_of_a_parameter_follows_its_training():
    w = tg.tensor([[1.0, 2.0]], True)
    tied, optimizer = w.T, optim.SGD([w], lr=0.25)
    for _ in range(3):
        optimizer.zero_grad()
        (tied**2).sum().backward()
        optimizer.step()
    assert tied.tolist() == [[1 / 8], [2 / 8]]


def test_a_view_is_tracked_if_it_was_taken_while_recording():
    w = tg.tensor([1.0, 2.0], True)
    tracked = w[:1]
    with tg.no_grad():
        cut = w[1:]
        w += 1
        assert tracked.item() == 2
    (tracked * cut).backward()
    assert_array_equal(w.grad, [3, 0])


def test_a_named_view_keeps_its_place_in_the_graph():
    x = tg.tensor([1.0, 2, 3, 4], True)
    M = (x * 2).reshape(2, 2).retain_grad()
    assert M.data[0, 0] == 2
    (3 * M.T[0, 1]).backward()
    assert_array_equal(M.grad, [[0, 0], [3, 0]])


def filled(rows, width):
    w = tg.tensor(np.ones(width), True)
    out = tg.tensor(np.zeros((rows, width)))
    for i in range(rows):
        out[i] = w * i
    (out * out).sum().backward()
    assert_array_equal(w.grad, 2 * np.sum(np.arange(rows) ** 2))


def test_filling_an_array_takes_no_array_per_write():
    assert peak_bytes(lambda: filled(2000, 100)) < 20e6  # The array is 1.6 MB.


def by_elements(h):
    for i in range(1, 40):
        h[i] = h[i - 1] * 2


def by_rows(h):
    for row in h.reshape(-1, 10)[:40]:
        row *= 2


def through_a_transpose(h):
    for i in range(40):
        h.reshape(-1, 10).T[1][i] += h[i]


def with_its_data_held(h):
    held = h.data
    by_elements(h)
    assert held[39] == 2**39


@pytest.mark.parametrize("loop", [by_elements, by_rows, through_a_transpose, with_its_data_held])
@pytest.mark.parametrize("order", [1, 2])
def test_a_write_costs_the_same_in_an_array_of_any_size(loop, order):
    def f(x):
        h = x * 1
        loop(h)
        return np.sum(h * h)

    x = np.ones(200_000)
    derivative = tg.grad(f) if order == 1 else tg.grad(lambda x: tg.grad(f)(x).sum())
    # tracemalloc sees every array, so few bytes in all means no copy at each turn.
    assert peak_bytes(lambda: derivative(x)) < 20 * x.nbytes


def test_a_loop_of_writes_takes_linear_work():
    assert calls_made(lambda: filled(400, 3)) < 4.1 * calls_made(lambda: filled(100, 3))


def test_unrecorded_writes_do_not_pile_up():
    def loop():
        t = tg.tensor(np.zeros(50))
        for i in range(20_000):
            t[i % 50] = i

    assert peak_bytes(loop) < 1e5


def test_a_long_chain_of_views():
    x = tg.tensor(np.arange(3000.0), True)
    rest = h = x * 1
    for _ in range(2999):
        rest = rest[1:]
    h *= 2
    rest.backward()
    assert (rest.item(), x.grad[-1], x.grad.sum()) == (5998, 2, 2)
