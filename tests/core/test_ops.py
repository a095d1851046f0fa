"""The suite that every op passes."""

import numpy as np
import op_samples
import pytest
from function_samples import FUNCTION_ROWS
from numpy.testing import assert_allclose, assert_array_equal
from op_samples import WITHOUT_GRADIENT

import tinygrad_fr as tg
from tinygrad_fr.core.graph import reachable
from tinygrad_fr.ops import BUILT_IN

ROWS = [*op_samples.ROWS, *FUNCTION_ROWS]
CASES = [
    pytest.param(row, shapes, id=f"{row.op}-{number}-{shapes}")
    for number, row in enumerate(ROWS)
    for shapes in row.shapes
]
every_case = pytest.mark.parametrize(("row", "shapes"), CASES)
STEP = 1e-6


def draw(row, shapes, seed=0):
    rng = np.random.default_rng(seed)
    return [np.asarray(rng.uniform(*row.domain, shape)) for shape in shapes]


def expected(row, arrays):
    return np.asarray((row.reference or row.call)(*arrays))


def weights_for(row, arrays):
    return np.random.default_rng(9).normal(size=expected(row, arrays).shape)


def run(row, arrays):
    tensors = [tg.tensor(array, requires_grad=True) for array in arrays]
    out = row.call(*tensors)
    out.backward(weights_for(row, [array.astype(float) for array in arrays]))
    return out, [t.grad for t in tensors]


def assert_close_and_alike(found, wanted, **tolerance):
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    assert_allclose(found, wanted, **tolerance)


def test_every_op_has_a_row_that_really_runs_it():
    covered = set(WITHOUT_GRADIENT)
    for row in filter(lambda row: row.op, ROWS):
        for shapes in row.shapes:
            out = row.call(*[tg.tensor(x, requires_grad=True) for x in draw(row, shapes)])
            nodes = reachable([out._node])
            nodes += [node.shortcut for node in nodes if node.shortcut]
            covered |= {row.op} & {node.op.name for node in nodes if node.op}
    assert covered == set(BUILT_IN)


@every_case
def test_forward_equals_numpy(row, shapes):
    arrays = draw(row, shapes)
    out, _ = run(row, arrays)
    assert_close_and_alike(out.data, expected(row, arrays), rtol=1e-13, atol=1e-15)


@every_case
def test_first_derivative_equals_finite_differences(row, shapes):
    arrays = draw(row, shapes)
    weights = weights_for(row, arrays)
    for array, gradient in zip(arrays, run(row, arrays)[1]):
        numeric = np.zeros(array.shape)
        for position in np.ndindex(array.shape):
            middle = array[position]
            for side in (1, -1):
                array[position] = middle + side * STEP
                numeric[position] += side * np.sum(weights * expected(row, arrays)) / (2 * STEP)
            array[position] = middle
        assert_close_and_alike(gradient, numeric, rtol=1e-6, atol=1e-7)


@every_case
def test_second_derivative_equals_finite_differences(row, shapes):
    arrays, directions = draw(row, shapes), draw(row, shapes, seed=1)
    weights = weights_for(row, arrays)
    # The sine makes the blame depend on the inputs, so rules are differentiated along g too.
    gradient = tg.grad(lambda xs: np.sum(weights * np.sin(row.call(*xs))))
    exact = tg.grad(lambda xs: sum(np.sum(g * d) for g, d in zip(gradient(xs), directions)))(arrays)
    above, below = (
        gradient([x + side * STEP * d for x, d in zip(arrays, directions)]) for side in (1, -1)
    )
    for curvature, high, low in zip(exact, above, below):
        assert_allclose(curvature, (np.asarray(high) - low) / (2 * STEP), rtol=1e-5, atol=1e-6)


@every_case
def test_forward_mode_is_the_transpose_of_the_backward_pass(row, shapes):
    arrays, directions = draw(row, shapes), draw(row, shapes, seed=1)
    change = tg.jvp(row.call, arrays, directions)[1]
    along = sum(np.sum(g * d) for g, d in zip(run(row, arrays)[1], directions))
    assert_allclose(np.sum(change * weights_for(row, arrays)), along, rtol=1e-11, atol=1e-13)


@every_case
def test_float32_is_kept(row, shapes):
    arrays = [array.astype(np.float32) for array in draw(row, shapes)]
    out, gradients = run(row, arrays)
    # Before NumPy 2, a single float32 became a float64 on meeting a Python number.
    widens = not out.ndim and (np.float32(1) * 1.0).dtype == np.float64
    if row in FUNCTION_ROWS:  # Some of these are float64 in NumPy itself.
        widens = True
    assert out.dtype == np.float32 or (widens and expected(row, arrays).dtype == np.float64)
    for single, double in zip(gradients, run(row, [x.astype(float) for x in arrays])[1]):
        assert single.dtype == np.float32
        assert_allclose(single, double, rtol=1e-3, atol=1e-4)


@every_case
def test_inputs_may_be_strided_and_are_left_alone(row, shapes):
    arrays = draw(row, shapes)
    wide = [tg.tensor(np.stack([x, -x], -1), requires_grad=True) for x in arrays]
    out = row.call(*[t[..., 0] for t in wide])
    out.backward(weights_for(row, arrays))
    for t, array, gradient in zip(wide, arrays, run(row, arrays)[1]):
        assert_array_equal(t.data[..., 0], array)
        assert_allclose(t.grad[..., 0], gradient, rtol=1e-12, atol=1e-14)


@every_case
def test_later_writes_do_not_change_the_gradient(row, shapes):
    arrays = draw(row, shapes)
    tensors = [tg.tensor(array, requires_grad=True) for array in arrays]
    held = [t.data for t in tensors]
    out = row.call(*tensors)
    for array in held:
        array[...] = 0.123
    out.backward(weights_for(row, arrays))
    for t, gradient in zip(tensors, run(row, arrays)[1]):
        assert_array_equal(t.grad, gradient)


@pytest.mark.parametrize(("row", "shapes"), [case for case in CASES if not any(case.values[1])])
def test_values_agree_with_tensors(row, shapes):
    arrays = draw(row, shapes)
    values = [tg.Value(array) for array in arrays]
    out = row.call(*values)
    out.backward(weights_for(row, arrays))
    assert_allclose(out.data, expected(row, arrays), rtol=1e-13)
    assert_allclose([value.grad for value in values], run(row, arrays)[1], rtol=1e-13)


@pytest.mark.parametrize("name", WITHOUT_GRADIENT)
def test_ops_without_gradient_give_plain_numpy_results(name):
    function = getattr(np, name, lambda a: np.linalg.slogdet(a)[0])
    x, y = np.array([[1.0, np.inf], [np.nan, 0]]), np.array([1.0, 2.0])
    if name == "det_sign":
        x = np.array([[1.0, 2], [3, 4]])
    if name.startswith(("bitwise", "invert")):
        x, y = x > 0, y > 1
    arrays = (x, y)[: getattr(function, "nin", 1)]
    result = function(*[tg.tensor(array, array.dtype != bool) for array in arrays])
    assert type(result) is type(function(*arrays))
    assert_array_equal(result, function(*arrays))
