"""A matrix, a masked array or a Series keeps its own meaning, or raises."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tinygrad_fr as tg

SERIES = pd.Series([1.0, 2.0, 6.0], index=[2, 0, 1])
FRAME = pd.DataFrame({"a": [1.0, 2.0, 6.0], "b": [0.0, 1.0, 5.0]})
GAPS = pd.Series([1.0, np.nan])
both_kinds = pytest.mark.parametrize("make", [tg.Value, lambda x: tg.tensor(x, True)])


@both_kinds
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("array", [np.matrix, np.ma.array, lambda x: np.ma.masked_less(x, 2)])
@pytest.mark.parametrize("use", [lambda a, k: k * a, lambda a, k: np.add(a, k)])
def test_arrays_with_their_own_arithmetic_are_refused(make, array, use):
    with pytest.raises(TypeError, match="plain array"):
        use(array([[1.0, 2.0]]), make(2.0))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_such_arrays_on_the_left():
    with pytest.raises(TypeError, match="plain array"):
        np.matrix([[1.0, 2.0]]) * tg.tensor([[1.0], [1.0]], True)
    masked = np.ma.masked_less([1.0, 2.0, 3.0], 2)
    with pytest.raises(TypeError):
        masked * tg.tensor(2.0, True)


@both_kinds
@pytest.mark.parametrize(
    "f",
    [
        lambda k: (SERIES * k).var(),
        lambda k: np.exp(k * SERIES)[1:].std(),
        lambda k: (SERIES * k - SERIES.sort_index()).sum(),
        lambda k: np.maximum(SERIES.sort_index() * k, SERIES * k).sum(),
        lambda k: (SERIES * k) @ SERIES.sort_index(),
        lambda k: (SERIES * k)[0],
        lambda k: (GAPS * k).sum(),
        lambda k: (FRAME * k).mean(),
        lambda k: (FRAME * k).sum(0).var(),
        lambda k: (FRAME * k * FRAME.iloc[0][::-1]).sum(0),
    ],
)
def test_what_pandas_would_do_differently_is_refused(make, f):
    with pytest.raises(ValueError, match=r"pandas.*to_numpy"):
        f(make(2.0))


@pytest.mark.parametrize(
    "f",
    [
        lambda k: ((SERIES * k - SERIES**2) ** 2).mean(),
        lambda k: np.var(SERIES * k) + (SERIES * k).std(ddof=1),
        lambda k: (FRAME.a * k - FRAME.b)[1] + (SERIES * k)[SERIES > 1].sum(),
        lambda k: (FRAME * k * FRAME.iloc[1]).sum(axis=1).max(),
        lambda k: np.where(SERIES > 1, SERIES * k, SERIES.sort_index()).var(),
    ],
)
def test_the_rest_is_what_pandas_gives(f):
    value, slope = tg.value_and_grad(f)(2.0)
    assert_allclose([value, slope], [f(2.0), (f(2 + 1e-6) - f(2 - 1e-6)) / 2e-6], rtol=1e-8)


def test_an_argument_keeps_its_labels():
    with pytest.raises(ValueError, match="n − 1"):
        tg.grad(lambda s: s.var())(SERIES)
    assert tg.tensor(SERIES).var() == np.var([1, 2, 6])  # A conversion that was asked for.
