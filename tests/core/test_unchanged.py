"""NumPy code differentiates as it stands, and everything around it is left as it was."""

import math
import random
import sys
import threading
import traceback
import types
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import scipy.special
import scipy.special as sp
from numpy import array, pi, zeros
from numpy.linalg import solve
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

import tinygrad_fr as tg
import tinygrad_fr.numpy as tnp

X = np.array([[1.0, 2, -1], [0.5, 0, 3]])
COUNTS = np.array([[1, 0, 2]])
START = np.array([1.0, 0.5])
W = np.array([0.3, -0.8, 1.1])
BUFFER = np.zeros(3)
cached = None

ramp = np.vectorize(lambda v, k: k * v**2 if v > 0 else -v)


def filled(w):
    out = np.zeros((3, 2))
    for i in range(3):
        out[i, 0] = w[i] ** 2
        out[i][1] = out[i - 1, 0] * w[0]
    return np.sum(np.sin(out))


def accumulated(w):
    total = np.zeros_like(w)
    for k in range(3):
        total += w**k
    return total @ total


def rotation(angle):
    return array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def stepped(w):
    state = START.copy()
    for _ in range(3):
        state[0] += w[0] * state[1]
        state = rotation(w[1] * pi).dot(state)
    return state.sum()


def scaled_rows(w):
    rows = X * 2
    rows[0] *= w
    mask = (X > 0).astype(float)
    picked = X[[1, 0]]
    picked[0] = w
    return np.sum(rows**2 * mask) + picked.prod()


def by_type(w):
    if isinstance(w, np.ndarray) and not np.isscalar(w) and isinstance(w[0], float):
        return np.sum(w**2) + np.isscalar(w[0])
    return np.sum(w)


def system(w):
    A = np.eye(3) * 4
    A[0, 1:], b = w[:2], zeros(3)
    b[::2] = w[2]
    return solve(A, b).sum()


class Network:
    SCALE = np.array([2.0, 3.0])

    def __init__(self):
        self.data, self.layers = X, [X.T * 1]

    def hidden(self, w):
        h = np.empty(2)
        h[:] = self.data.dot(w)
        return h

    @staticmethod
    def squash(h):
        return np.tanh(np.asarray(h, dtype=float))

    def loss(self, w):
        return self.layers[0].dot(self.squash(self.hidden(w))).sum() + self.SCALE.dot(w[:2])

    __call__ = loss


def closure():
    data = X + 1
    return lambda w: data.T.dot(data.dot(w)).dot(w)


def helper_module():
    module = types.ModuleType("helpers")
    exec("from numpy import *\ndef pair(a, b): return array([a, b * ones(1)[0]])", vars(module))
    return lambda w: np.prod(module.pair(w[0], w[2]))


def notebook():
    cells = {"__name__": "__main__"}
    exec("import numpy as np\nA = np.ones((2, 3))", cells)
    exec("def f(w):\n    return np.mean([A.dot(w) ** 2, [w[0], 1]])", cells)
    return cells["f"]


IDIOMS = [
    *(filled, accumulated, stepped, scaled_rows, by_type, system),
    *(Network(), Network().loss, closure(), helper_module(), notebook()),
    partial(lambda w, data: np.sum(data.dot(w) ** 2), data=X),
    partial(lambda pair, w: pair[1].dot(pair[0].dot(w)), (X, START)),
    lambda w: np.sum(X.dot(w) ** 2) + COUNTS.dot(w)[0] + X[0].dot(w),
    lambda w: np.sum(np.r_[1, w**2, w[0], 0:1:3j] ** 2) + np.c_[np.ones(3), w].prod(),
    lambda w: np.r_["0,2", w, w**2].prod(),
    lambda w: np.sum(np.array([w, w * w], ndmin=3) ** 2) + np.asarray([w[0], 2]).prod(),
    lambda w: np.linalg.norm([w[0], w[1]]) + np.max([x**2 for x in w]) + np.exp([w[0], 1])[0],
    lambda w: np.concatenate(([w[0]], [1.0], w)).prod() + np.full(2, w[1]).prod(),
    lambda w: np.sum(ramp(w, 2) * np.vectorize(lambda v: v * v)(w)),
    lambda w: logsumexp(w) * softmax(w)[0] + sp.log_softmax(w)[1] + scipy.special.logsumexp(2 * w),
    lambda w: np.linspace(0, 1, 3).dot(w) * np.identity(3).dot(w)[0],
]


def slope(f, x):
    steps = 1e-6 * np.eye(len(x))
    return [(f(x + step) - f(x - step)) / 2e-6 for step in steps]


@pytest.mark.parametrize("f", IDIOMS)
def test_value_and_slope_are_the_plain_functions(f):
    before = dict(globals())
    for _ in range(2):  # The second call knows the way.
        value, gradient = tg.value_and_grad(f)(W)
        assert value == pytest.approx(f(W), 1e-13)
        assert_allclose(gradient, slope(f, W), rtol=1e-7, atol=1e-8)
    assert_allclose(tg.hessian(f)(W), slope(tg.grad(f), W), rtol=1e-6, atol=1e-7)
    assert_allclose(tg.jvp(f, (W,), (W,))[1], gradient @ W)
    assert tg.gradcheck(f, W).ok
    assert before.keys() >= globals().keys() - {"__warningregistry__"}
    assert all(globals()[name] is before[name] for name in before)


def test_an_array_among_the_arguments():
    def f(w, data, extra):
        return np.sum(data.dot(w)) + extra["X"].T.dot([1, 1]).dot(w)

    extra = {"X": X}
    assert_array_equal(tg.grad(f)(W, X, extra=extra), 2 * X.sum(0))
    assert extra["X"] is X


def test_what_a_function_does_happens_once():
    log, data, generator = [], np.ones(3), np.random.default_rng(0)

    def f(w):
        log.append(len(log))
        data[0] += 1
        noise = np.random.rand() + generator.random() + random.random()
        return np.array([w[0] * data[0] * len(log), noise]).prod()

    np.random.seed(0), random.seed(0)
    value = tg.value_and_grad(f)(W)[0]
    np.random.seed(0), random.seed(0)
    noise = np.random.rand() + np.random.default_rng(0).random() + random.random()
    assert (log, data[0], value) == ([0], 2, W[0] * 2 * noise)


def test_a_function_may_draw_from_an_iterator_or_a_fresh_generator():
    batches = iter([1.0, 2.0, 3.0])
    assert tg.grad(lambda w: next(batches) * np.array([w[0]]).sum())(W)[0] == 1
    drawn = tg.grad(lambda w: np.array([w[0], np.random.default_rng().uniform(1, 2)]).prod())(W)
    assert 1 <= drawn[0] <= 2


def test_what_a_function_stores_is_numpys_own(monkeypatch):
    monkeypatch.setitem(globals(), "cached", None)
    state = types.SimpleNamespace(past=[])

    def f(w):
        global cached
        cached, state.row = {"eye": np.eye(3)}, X[0]
        state.past.append(np.ones(2))
        return X.dot(w).sum()

    tg.grad(f)(W)
    assert {type(x) for x in (cached["eye"], state.row, state.past[0], X)} == {np.ndarray}


def test_an_exception_leaves_the_module_as_it_was():
    def f(w):
        np.zeros(1)[0] = w[0]
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        tg.grad(f)(W)
    assert np is sys.modules["numpy"] and type(X) is np.ndarray


def test_other_threads_see_numpy():
    def look():
        made = [np.zeros(2), zeros(2), X * 2, X.copy(), X.dot(W), np.c_[W, W], np.asarray(X)]
        assert_allclose(tg.grad(filled)(W), slope(filled, W), rtol=1e-7)
        return {type(x) for x in made}

    def f(w):
        out = np.zeros(1)
        out[0] = X.dot(w)[0]
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(look).result() == {np.ndarray}
        out += zeros(1) + X.dot(w)[1]
        return out[0]

    assert_array_equal(tg.grad(f)(W), X.sum(0))
    assert np is sys.modules["numpy"] and type(X) is np.ndarray


def test_threads_that_differentiate_at_once():
    barrier = threading.Barrier(4)

    def work(f):
        barrier.wait()
        return [tg.grad(f)(W) for _ in range(30)]

    functions = [filled, stepped, system, scaled_rows]
    with ThreadPoolExecutor(4) as pool:
        for f, gradients in zip(functions, list(pool.map(work, functions))):
            assert_allclose(gradients, [slope(f, W)] * 30, rtol=1e-7, atol=1e-9)
    assert np is sys.modules["numpy"] and type(X) is np.ndarray and zeros is np.zeros


def test_a_value_that_would_differ_is_refused():
    with pytest.raises(TypeError, match="another value"):
        tg.grad(lambda w: np.sum(w**2) if type(w) is np.ndarray else np.sum(w))(W)


@pytest.mark.parametrize(
    "f",
    [lambda x: np.sum(x**2), lambda x: np.sum(np.arcsinh(np.sinh(x)) ** 2), lambda x: x.dot(x)],
)
def test_a_flat_list_is_a_vector_if_the_function_needs_one(f):
    assert tg.grad(f)([1, 2.0]) == pytest.approx([2, 4])
    assert_allclose(tg.hessian(f)([1, 2.0]), 2 * np.eye(2), atol=1e-14)


def into_a_global(w):
    BUFFER[0] = w[0]


def added_to_a_global(w):
    total = BUFFER
    total += w


def through_math(w):
    return math.exp(w[0])


def through_float(w):
    return float(w[0]) ** 2


def without_a_rule(w):
    return sp.zeta(w[2])


def along_a_shape(w):
    return sp.gammainc(w[2], 1)


def as_bytes(w):
    return w.view(np.int64)


@pytest.mark.parametrize(
    ("f", "problem", "line", "advice"),
    [
        (into_a_global, "requires a gradient", "BUFFER[0] = w[0]", "tinygrad_fr.numpy"),
        (added_to_a_global, "out=", "total += w", "a = a + b"),
        (through_math, "requires a gradient", "return math.exp(w[0])", "np.exp"),
        (through_float, "requires a gradient", "return float(w[0]) ** 2", ".data"),
        (lambda w: sp.erfi(w[2]), "scipy.special.erfi", "sp.erfi(w[2])", "define_op"),
        (lambda w: np.fft.fft(w), "np.fft.fft", "np.fft.fft(w)", "define_op"),
        (without_a_rule, "zeta|requires a gradient", "return sp.zeta(w[2])", "define_op"),
        (as_bytes, "view", "return w.view(np.int64)", ".data.view"),
    ],
)
def test_the_last_line_of_an_error_quotes_the_users_and_says_what_to_write(
    f, problem, line, advice
):
    with pytest.raises(TypeError, match=problem) as error:
        tg.grad(f)(W)
    last = "".join(traceback.format_exception(error.value)).splitlines()[-1]
    assert line in last and advice in last
    assert not BUFFER.any()


def test_an_argument_of_scipys_without_a_rule_is_never_given_zero():
    with pytest.raises(TypeError, match=r"scipy\.special\.gammainc.*argument 1"):
        tg.grad(along_a_shape)(W)


def test_the_namespace_on_its_own():
    w = tg.tensor([1.0, 2.0], True)
    out = tnp.ones((2, 2))
    out[0] = tnp.array([w[1], w[0] ** 2])
    out[1] += tnp.random.default_rng(0).random(2) * 0
    tnp.linalg.det(out).backward()
    assert_allclose(w.grad, [-2, 1])
    assert type(tnp.arange(3)) is np.ndarray and tnp.float32 is np.float32 and tnp.pi == pi
    tnp.asarray(BUFFER)[0] = 1  # It is that array, and no copy.
    assert BUFFER[0] == 1
    BUFFER[0] = 0


def guarded(w):
    out = np.zeros(2)
    try:
        out[0] = w[0] ** 2
    except ValueError:
        return 1e10
    return out.sum()


def unpacked(w):
    a, b, _ = w.tolist()
    return a * b + w.sum()


def by_label(w, labels=START, costs=types.MappingProxyType({0.5: 2, 1.0: 3})):
    out = np.zeros(1)
    out[0] = w[0] / len(set(np.r_[labels, labels]))
    return out[0] * sum(costs[label] for label in np.unique(labels))


@pytest.mark.parametrize(
    "f",
    [
        *(guarded, unpacked, by_label),
        lambda w: np.sum(w**2).item(),
        lambda w: np.log((w[None] @ w[:, None]).item()) + w[0],
        lambda w, data=X: np.sum(data.dot(w) ** 2),
        lambda w: np.apply_along_axis(lambda row: row @ w * w[0], 1, X).sum(),
    ],
)
def test_what_would_drop_a_gradient_without_an_error_keeps_it(f):
    for _ in range(2):
        value, gradient = tg.value_and_grad(f)(W)
        assert value == pytest.approx(f(W), 1e-13)
        assert_allclose(gradient, slope(f, W), rtol=1e-7, atol=1e-8)


def test_an_item_that_is_only_logged_is_a_float():
    history, kept = [], []

    def f(w):
        loss = w @ w
        history.append(loss.item())
        kept.append(loss)
        return loss if math.isfinite(loss.item()) else 0.0

    for _ in range(2):
        assert_array_equal(tg.grad(f)(W), 2 * W)
    assert history == [W @ W] * 2 and {type(x) for x in history} == {float}
    assert_array_equal(np.array(kept), history)


def by_pattern(w):
    match w[0]:
        case float():
            return w[0] ** 2
    return w[0]


def swallowing(w):
    try:
        return math.log(w[0])
    except Exception:
        return 0.0


class Cached:
    last = None

    def __call__(self, w):
        if not np.array_equal(w, self.last):
            self.last, self.value = w.copy(), w @ w
        return self.value


def shuffled(w):
    rows = np.outer(w, [1, 2])
    np.random.default_rng(0).shuffle(rows)
    return rows[:, 0] @ [1, 2, 4]


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (by_pattern, "another value"),
        (swallowing, "np.log"),
        (Cached(), "without its cache"),
        (shuffled, "permutation"),
        (lambda w: divmod(w, 0.3)[1].sum(), r"`\(lambda w: divmod"),
    ],
)
@pytest.mark.filterwarnings("ignore:you are shuffling")
def test_what_cannot_be_right_is_refused(f, message):
    f(W)
    with pytest.raises(TypeError, match=message):
        tg.grad(f)(W)


def test_a_function_with_effects_never_has_them_twice():
    calls = []

    def f(w):
        calls.append(1)
        return np.sum(np.array([w[0], w[1]]) if w[0] > 1 else w)

    tg.grad(f)(W)
    with pytest.raises(TypeError, match=r"import tinygrad_fr\.numpy"):
        tg.grad(f)(W + 1)
    assert len(calls) == 2


def test_what_another_thread_writes_meanwhile_is_kept():
    box, started, written = {"scale": 2.0}, threading.Event(), threading.Event()

    def f(w):
        started.set()
        written.wait()
        return box["scale"] * np.array([w[0], w[1]]).sum()

    def write():
        started.wait()
        box["result"] = 42
        written.set()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(write)
        assert_array_equal(tg.grad(f)(W), [2, 2, 0])
    assert box["result"] == 42


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.interp(x, [0, 3], [0, 1]),
        lambda x: sp.multigammaln(x, 2),
        lambda x: np.percentile(W, x),
    ],
)
def test_a_float_argument(f):
    assert tg.grad(f)(2.0) == pytest.approx((f(2 + 1e-6) - f(2 - 1e-6)) / 2e-6)


def test_linalg_can_be_imported_from():
    from tinygrad_fr.numpy.linalg import norm

    assert tg.grad(lambda x: norm([x, 4.0]))(3.0) == pytest.approx(0.6)
