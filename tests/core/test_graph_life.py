"""Accumulation, depth, release, and the absence of hidden shared state."""

import contextvars
import copy
import gc
import pickle
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from measuring import peak_bytes
from numpy.testing import assert_array_equal

import tinygrad_fr as tg
from tinygrad_fr import Tensor, Value, nn, optim

both_kinds = pytest.mark.parametrize("kind", [Value, Tensor])


@both_kinds
def test_depth(kind):
    y = x = kind(0.0, requires_grad=True)
    for _ in range(100_000):
        y = y + 1
    y.backward()
    assert (y.item(), x.grad) == (100_000, 1)


@both_kinds
def test_reuse(kind):
    x = kind(1.0, requires_grad=True)
    h = 3 * x
    (h * h + h).backward()
    assert x.grad == 21


@both_kinds
def test_only_leaves_accumulate(kind):
    x = kind(1.0, requires_grad=True)
    h = x * 2 if kind is Value else (x * 2).retain_grad()
    y = h * 3
    y.backward()
    y.backward()
    assert (x.grad, h.grad) == (12, 3)


def test_a_lost_leaf_is_explained():
    w = tg.tensor([1.0], True)
    (w * w).backward()
    with tg.no_grad():
        cut = w - 0.1 * w.grad
    w = w - 0.1 * w.grad
    (w * w).backward()
    for lost in (w, cut):
        with pytest.raises(RuntimeError, match=r"w\.data -= lr"):
            lost.grad  # noqa: B018
    with pytest.raises(RuntimeError, match="nothing to differentiate"):
        (cut * cut).backward()


def test_backward_needs_one_number_or_a_gradient():
    y = tg.tensor([1.0, 2.0], True) * 2
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        y.backward()
    with pytest.raises(ValueError, match=r"\(3,\).*\(2,\)"):
        y.backward(np.ones(3))


@pytest.mark.parametrize("blamed", [lambda loss: loss, lambda loss: loss / 2 + 1])
def test_old_losses_do_not_keep_their_activations(blamed):
    model = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 1), nn.Sigmoid())
    optimizer, (X, y) = optim.SGD(model.parameters(), lr=0.1), tg.datasets.circles(200)
    losses = []

    def train():
        total = 0
        for _ in range(2000):
            optimizer.zero_grad()
            losses.append(nn.BCELoss()(model(X), y))
            blamed(losses[-1]).backward()
            optimizer.step()
            total = total + losses[-1]

    assert peak_bytes(train) < 4e6  # The activations come to over 200 MB.
    assert losses[0].item() > losses[-1].item()
    with pytest.raises(RuntimeError, match="released"):
        losses[0].backward()
    losses[-1].backward()


def test_old_scalar_losses_are_released():
    w, losses = Value(1.0), []
    for _ in range(3):
        losses.append((w - 3) ** 2)
        w.grad = 0
        losses[-1].backward()
        w.data -= 0.25 * w.grad
    assert [loss.data for loss in losses] == [4, 1, 0.25]
    with pytest.raises(RuntimeError, match="released"):
        tg.gradients(losses[1], w)


@both_kinds
def test_a_graph_that_is_still_needed_is_not_released(kind):
    w, fixed = kind(1.0, requires_grad=True), kind(2.0, requires_grad=True)
    shared = fixed * 3
    first = w * shared
    first.backward()
    assert w.data == 1  # Reading is not updating.
    (w * 2).backward()
    w.data = 5.0
    second = first + w
    second.backward()
    assert tg.gradients(second, w) == 7
    w.data = 6.0
    (w * 2).backward()
    assert tg.gradients(shared, fixed) == 3


def test_a_dropped_graph_is_freed_without_the_cycle_collector():
    model = nn.Sequential(nn.Linear(2, 1), nn.Sigmoid())
    gc.disable()
    try:
        h = model(np.ones((3, 2)))
        first = weakref.ref(h._node)
        for _ in range(1000):
            h = h.reshape(-1).sigmoid()
        loss = nn.BCELoss()(h, [0, 1, 0])
        loss.backward()
        del h, loss
        assert first() is None
    finally:
        gc.enable()


def test_a_long_chain_is_freed_on_a_small_stack():
    program = """
import threading, tinygrad_fr as tg
def work():
    for x in (tg.Value(0.5), tg.tensor([0.5], True)):
        for _ in range(30_000):
            x = (x * 1).sigmoid()
        x.backward()
    print("freed")
threading.stack_size(256 * 1024)
threading.Thread(target=work).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "freed\n"


def test_a_loop_on_named_data_does_not_pile_up():
    def loop():
        x = tg.tensor(np.ones(1000), name="x")
        for _ in range(2000):
            x = x * 1

    assert peak_bytes(loop) < 1e6


def test_indexing_in_a_loop_costs_no_full_array_per_element():
    x = tg.tensor(np.ones(100_000), True)
    held = x.data
    assert peak_bytes(lambda: sum(x[i] * x[i] for i in range(200)).backward()) < 4 * held.nbytes
    assert x.grad.sum() == 400


def test_no_grad_is_per_thread():
    w, seen = Value(1.0), []
    with tg.no_grad():
        thread = threading.Thread(target=lambda: seen.append((w * 2).requires_grad))
        thread.start()
        thread.join()
        assert not (w * 2).requires_grad
    assert seen == [True] and (w * 2).requires_grad
    assert not tg.no_grad()(lambda: w * 2)().requires_grad


@both_kinds
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_keeps_all_but_the_history(kind, clone):
    x = kind(2.0, requires_grad=True, name="x")
    y = x * x
    y.backward()
    twin, result = clone(x), clone(y)
    assert (type(twin), twin.item(), twin.name, twin.grad) == (kind, 2, "x", 4)
    (twin * result).backward()
    twin.data = 7.0
    assert (x.item(), x.grad, twin.grad, result.grad, result.is_leaf) == (
        2,
        4,
        8,
        2 + (kind is Value),
        True,
    )


def test_gradients_leaves_grad_alone():
    x, unused = tg.tensor([1.0, 2.0], True), Value(1.0)
    h = x * x
    found = tg.gradients((3 * h).sum(), {"x": x, "rest": (h, unused)})
    assert_array_equal(found["x"], [6, 12])
    assert_array_equal(found["rest"][0], [3, 3])
    assert (found["rest"][1], x.grad) == (0, None)


def test_threads_add_up_their_gradients():
    w = tg.tensor(np.ones(200_000), True)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: w.sum().backward(), range(800)))
    assert set(w.grad) == {800}


def test_a_rule_runs_in_its_callers_context():
    cell, seen = contextvars.ContextVar("cell"), []
    watched = tg.define_op("watched", abs, lambda g, out, x: seen.append(cell.get(None)) or g)
    cell.set("the running one")
    watched(Value(1.0)).backward()
    assert seen == ["the running one"]
