"""Overflow, kinks, zeros and saturation: the places where autodiff libraries go wrong."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_fr as tg
from tinygrad_fr import Value, nn

both_kinds = pytest.mark.parametrize(
    "make", [Value, lambda x: tg.tensor(x, True)], ids=["Value", "Tensor"]
)
quietly = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's own, in the forward pass.


def gradient(f, x):
    return tg.grad(f)(np.array(x, float))


@both_kinds
@pytest.mark.parametrize(
    ("f", "x", "value"),
    [(np.tanh, 800, 1), (np.tanh, -800, -1), (tg.sigmoid, 800, 1), (tg.sigmoid, -800, 0)],
)
def test_no_overflow(make, f, x, value):
    x = make(x)
    y = f(x)
    y.backward()
    assert (y.item(), x.grad) == (value, 0)


@quietly
@both_kinds
def test_negative_base(make):
    base, exponent = make(-3), make(2)
    y = base**exponent
    y.backward()
    assert (y.item(), base.grad) == (9, -6)
    assert math.isnan((make(-4) ** 0.5).item())
    assert math.isnan(((-4) ** make(0.5)).item())


@both_kinds
def test_zero_base(make):
    base, exponent, x = make(0), make(2), make(0)
    (base**exponent).backward()
    assert (base.grad, exponent.grad) == (0, 0)
    for zero in (0, 0.0, np.array(0.0), make(0)):
        y = x**zero
        y.backward()
        assert (y.item(), x.grad) == (1, 0)


def test_values_follow_ieee_arithmetic():
    x = Value(0.0)
    assert ((1 / x).data, x.log().data, Value(1e3).exp().data) == (math.inf, -math.inf, math.inf)
    assert math.isnan((x / x).data) and math.isnan(Value(-1).sqrt().data)
    x.sqrt().backward()
    assert x.grad == math.inf


@quietly
@pytest.mark.parametrize(
    ("f", "slope"),
    [(np.sqrt, 0.25), (np.log, 0.25), (lambda x: x**1.5, 3), (lambda x: 1 / (x + 1), -0.04)],
)
def test_a_rejected_branch_passes_nothing(f, slope):
    assert_allclose(gradient(lambda x: np.where(x > 0, f(x), 0).sum(), [-1, 4]), [0, slope])
    assert_allclose(gradient(lambda x: f(x)[1], [-1, 4]), [0, slope])
    assert tg.grad(lambda x: np.where(x > 0, f(x), 0))(-1.0) == 0


@quietly
@pytest.mark.parametrize(
    "f",
    [
        lambda X, w: X @ w,
        lambda X, w: nn.functional.linear(X, w[None])[:, 0],
        lambda X, w: np.linalg.norm(X * w, axis=1),
        lambda X, w: np.prod(X * w, axis=1),
        lambda X, w: np.max(X * w, axis=1),
        lambda X, w: tg.softmax(X * w)[:, 0],
        lambda X, w: nn.functional.cross_entropy(X * w, [0] * len(X), "none"),
        lambda X, w: nn.functional.mse_loss(X @ w, [0] * len(X), "none"),
    ],
)
def test_a_rejected_row_with_missing_values_passes_nothing(f):
    X = np.array([[1.0, 2.0], [np.nan, np.inf], [0.5, -1.0]])
    kept = np.array([True, False, True])
    masked = gradient(lambda w: np.where(kept, f(X, w), 0).sum(), [0.3, -0.2])
    assert_allclose(masked, gradient(lambda w: f(X[kept], w).sum(), [0.3, -0.2]), equal_nan=False)
    assert np.isnan(gradient(lambda w: f(X, w).sum(), [0.3, -0.2])).any()


def test_an_input_that_was_not_picked_takes_no_infinite_blame():
    assert_array_equal(gradient(lambda x: np.sqrt(tg.relu(x)).sum(), [-1, 4]), [0, 0.25])
    assert_array_equal(gradient(lambda x: np.sqrt(np.maximum(x, 0)).sum(), [-1, 4]), [0, 0.25])


@pytest.mark.parametrize("f", [lambda x: np.linalg.norm(x) ** 2, np.linalg.norm, np.std])
def test_norm_at_zero(f):
    assert_array_equal(gradient(f, [0, 0]), [0, 0])


@quietly
def test_zero_blame_keeps_second_derivatives():
    def f(x):
        return (x**2 - 1) ** 2

    assert (tg.grad(f)(1.0), tg.grad(tg.grad(f))(1.0)) == (0, 8)
    curvature = tg.hessian(lambda x: f(x[0]) + np.where(x > 0, np.sqrt(x), 0)[1])
    assert_array_equal(curvature(np.array([1.0, -1.0])), [[8, 0], [0, 0]])


def test_ties_share_equally():
    assert_array_equal(gradient(np.max, [7, 7, 1]), [0.5, 0.5, 0])
    assert_array_equal(gradient(lambda x: x.max(0), [7, 7, 1]), [0.5, 0.5, 0])
    assert_array_equal(gradient(lambda x: x.min(1).sum(), [[1, 1, 7]]), [[0.5, 0.5, 0]])
    assert tg.grad(np.maximum, (0, 1))(2.0, 2.0) == (0.5, 0.5)


@pytest.mark.parametrize(("f", "slope"), [(abs, 0), (tg.relu, 0), (lambda x: np.clip(x, 0, 1), 1)])
def test_slopes_at_kinks(f, slope):
    assert tg.grad(f)(0.0) == gradient(f, 0) == slope


def test_products_with_zeros():
    assert_array_equal(gradient(np.prod, [2, 0, 3]), [0, 6, 0])
    assert_array_equal(
        tg.hessian(np.prod)(np.array([0.0, 0, 3])), [[0, 3, 0], [3, 0, 0], [0, 0, 0]]
    )


def test_repeated_indices():
    assert_array_equal(gradient(lambda x: x[[1, 1, 1]].sum(), [4, 5]), [0, 3])

    def overwrite(v):
        t = tg.tensor([0.0])
        t[[0, 0]] = v
        return t.sum()

    assert_array_equal(gradient(overwrite, [4, 5]), [0, 1])


def test_infinite_logits():
    z = np.array([0.0, -np.inf, 0.0])
    assert tg.logsumexp(z) == math.log(2)
    assert tg.logsumexp([-np.inf, -np.inf]) == -np.inf
    assert_array_equal(gradient(tg.logsumexp, z), [0.5, 0, 0.5])
    for target in (0, [1, 0, 0]):
        assert_array_equal(
            gradient(lambda z, t=target: nn.CrossEntropyLoss()(z, t), z), [-0.5, 0, 0.5]
        )


SATURATED = [(40, 0, np.float64), (-40, 1, np.float64), (5000, 0, np.float64), (17, 0, np.float32)]
REARRANGED = [
    lambda a: a,
    lambda a: a.reshape(1, 1),
    lambda a: a[None].T.squeeze(),
    lambda a: np.stack([a[0]]),
    lambda a: nn.Dropout().eval()(nn.Flatten()(a[None])),
]


@pytest.mark.parametrize(("logit", "y", "dtype"), SATURATED)
@pytest.mark.parametrize("rearrange", REARRANGED)
def test_saturation_is_exact(logit, y, dtype, rearrange):
    z = tg.tensor([logit], True, dtype=dtype)
    loss = nn.BCELoss()(rearrange(nn.Sigmoid()(z)), y)
    loss.backward()
    assert (loss.item(), z.grad, loss.dtype) == (abs(logit), np.sign(logit), dtype)
    with tg.no_grad():
        assert nn.BCELoss()(rearrange(nn.Sigmoid()(z)), y).item() == abs(logit)
    assert nn.BCELoss()(rearrange(z.sigmoid().detach()), y).item() == abs(logit)


def test_saturation_on_values():
    z = [Value(5000.0), Value(-40.0)]
    loss = nn.BCELoss("sum")([v.sigmoid() for v in z], [0, 1])
    loss.backward()
    assert (loss.item(), z[0].grad, z[1].grad) == (5040, 1, -1)
    assert nn.BCELoss()(z[0].sigmoid(), 0).data == 5000


def test_a_confident_right_answer_keeps_its_tiny_loss():
    assert nn.BCELoss()(nn.Sigmoid()([40.0]), [1]).item() == pytest.approx(math.exp(-40), 1e-12, 0)


def test_blame_at_the_sigmoid_is_reported_but_passed_on_once():
    z = tg.tensor([0.3, -1.0], True)
    a = z.sigmoid().retain_grad()
    loss = nn.BCELoss("sum")(a.reshape(2, 1), [1, 0]) + 3 * a.sum()
    loss.backward()
    y, p = np.array([1, 0]), a.data
    assert_allclose(a.grad, (p - y) / (p * (1 - p)) + 3)
    assert_allclose(tg.gradients(loss, a), a.grad)
    assert_allclose(z.grad, p - y + 3 * p * (1 - p))


def test_a_prediction_that_was_overwritten_is_taken_as_it_stands():
    a = tg.tensor([40.0], True).sigmoid()
    a.data[...] = 0.5
    assert nn.BCELoss()(a, [0]).item() == math.log(2)


def test_a_log_loss_written_by_hand_is_not_rewritten():
    assert (-(1 - Value(40.0).sigmoid()).log()).data == math.inf


@quietly
@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(np.float32, 1e-30), (np.float32, 1e19), (np.float64, 1e-200), (np.float64, 1e200)],
)
def test_the_slope_of_a_norm_whose_squares_are_out_of_range(dtype, scale):
    x = np.array([3 * scale, 4 * scale], dtype)
    assert_allclose(tg.grad(np.linalg.norm)(x), [0.6, 0.8], rtol=1e-6)
    assert_allclose(tg.grad(np.std)(x), [-0.5, 0.5], rtol=1e-6)


def test_an_infinite_score_takes_all_the_weight():
    assert_array_equal(tg.softmax([1, np.inf]), [0, 1])
    assert_array_equal(tg.log_softmax([1, np.inf]), [-np.inf, 0])
    assert_array_equal(gradient(tg.logsumexp, [1, np.inf]), [0, 1])
    assert_array_equal(gradient(lambda z: nn.CrossEntropyLoss()(z, 1), [1, np.inf]), [0, 0])
    assert nn.BCEWithLogitsLoss()([np.inf, -np.inf], [1, 0]).item() == 0
    assert nn.BCELoss()(nn.Sigmoid()([np.inf, -np.inf]), [1, 0]).item() == 0


@pytest.mark.parametrize(("logit", "dtype"), [(18, np.float32), (5000, np.float64)])
@pytest.mark.parametrize("rearrange", [lambda a: a, lambda a: a[None].T[:, 0]])
def test_saturation_is_exact_after_a_softmax(logit, dtype, rearrange):
    z = tg.tensor([logit, 0], True, dtype=dtype)
    loss = nn.BCELoss()(rearrange(nn.Softmax()(z)), [0, 1])
    loss.backward()
    assert_allclose([loss.item(), *z.grad], [logit, 1, -1], rtol=1e-6)
    with tg.no_grad():
        assert nn.BCELoss()(rearrange(nn.Softmax()(z)), [0, 1]) == loss


def test_the_log_loss_of_a_softmax_is_the_textbooks():
    z, y = np.array([[2.0, -1, 0.3], [0, 0.1, 0.2]]), np.array([[0, 1, 0], [1, 0, 0.5]])

    def by_hand(z):
        a = np.exp(z) / np.sum(np.exp(z), 1, keepdims=True)
        return -np.mean(y * np.log(a) + (1 - y) * np.log(1 - a))

    for derivative in (tg.grad, tg.hessian):
        exact = derivative(lambda z: nn.BCELoss()(tg.softmax(z), y))(z)
        assert_allclose(exact, derivative(by_hand)(z), atol=1e-14)
    masked = gradient(lambda z: nn.BCELoss("sum")(tg.softmax(z), [1, 0, 0]), [0, 0, -np.inf])
    assert_allclose(masked, [-1, 1, 0])


@both_kinds
def test_small_integers_do_not_wrap_or_round(make):
    g, x = make(1.5), make(20.0)
    (np.uint8(200) ** g + np.sum(x ** np.arange(3, dtype=np.uint8))).backward()
    assert_allclose([g.grad, x.grad], [200**1.5 * math.log(200), 41], rtol=1e-14)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64, bool, np.float16])
@pytest.mark.parametrize("f", [np.linalg.norm, np.mean, np.std, np.var, np.sum])
def test_statistics_of_small_dtypes_are_numpys(dtype, f):
    x = np.array([120, 100, 90, 0]).astype(dtype)
    assert_allclose(f(tg.tensor(x)).data, f(x), rtol=1e-3 if dtype is np.float16 else 1e-14)
    assert f(tg.tensor(x)).dtype == f(x).dtype
