import math

import numpy as np
import pandas as pd
import pytest

import tinygrad_fr as tg
from tinygrad_fr import nn

ELEMENTWISE = [nn.MSELoss, nn.L1Loss, nn.BCELoss, nn.BCEWithLogitsLoss]
FORMS = [
    list,
    np.array,
    pd.Series,
    pd.DataFrame,
    tg.tensor,
    lambda y: np.array(y, bool),
    lambda y: np.array(y, float)[:, None],
]


def test_a_column_and_a_flat_target_are_the_same_samples():
    assert nn.MSELoss()([[0], [2]], [0, 2]).item() == nn.MSELoss()([0, 2], [[0], [2]]).item() == 0


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("loss", [*ELEMENTWISE, nn.CrossEntropyLoss])
def test_targets_in_any_usual_form(loss, form):
    prediction = tg.tensor([[0.2, 0.5], [0.7, 0.1], [0.4, 0.9]], True, dtype=np.float32)
    prediction = prediction if loss is nn.CrossEntropyLoss else prediction[:, :1]
    value = loss()(prediction, form([1, 0, 1]))
    assert value.dtype == np.float32
    assert value.item() == loss()(prediction, np.array([1.0, 0, 1], np.float32)).item()


@pytest.mark.parametrize("loss", ELEMENTWISE)
@pytest.mark.parametrize(
    ("first", "second"), [((3, 2), (3,)), ((3, 1), (1, 3)), ((3,), ()), ((1, 3), (3,))]
)
def test_losses_never_broadcast(loss, first, second):
    with pytest.raises(ValueError) as error:
        loss()(np.zeros(first), np.zeros(second))
    assert str(first) in str(error.value) and str(second) in str(error.value)


@pytest.mark.parametrize(
    ("loss", "prediction", "target", "message"),
    [
        (nn.BCELoss, [0.5, 0.5], [0, 2], "found 2 in row 1"),
        (nn.BCELoss, [0.5], [-1], "found -1"),
        (nn.BCELoss, [0.5], [np.nan], "found nan"),
        (nn.BCELoss, [1.3], [1], "found 1.3.*Sigmoid"),
        (nn.BCEWithLogitsLoss, [0.5], [2], "found 2"),
        (nn.CrossEntropyLoss, np.zeros((1, 10)), [10], "0 and 9, but found 10"),
        (nn.CrossEntropyLoss, np.zeros((1, 10)), [-1], "found -1"),
        (nn.CrossEntropyLoss, np.zeros((1, 10)), [1.5], "whole numbers, but found 1.5"),
        (nn.CrossEntropyLoss, np.zeros((1, 2)), [[1, 1]], "add up to 1, but found 2"),
        (nn.CrossEntropyLoss, np.zeros((3, 2)), [0, 1], r"\(3, 2\).*\(2,\)"),
        (nn.CrossEntropyLoss, np.zeros((3, 1)), [0, 0, 0], "BCEWithLogitsLoss"),
        (nn.MSELoss, np.zeros((0, 1)), [], "at least one sample"),
    ],
)
def test_what_is_out_of_range_is_shown(loss, prediction, target, message):
    with pytest.raises(ValueError, match=message):
        loss()(prediction, target)


def test_the_log_loss_of_certain_predictions():
    a = tg.tensor([0.0, 1.0], True)
    loss = nn.BCELoss("sum")(a, [0, 1])
    loss.backward()
    assert (loss.item(), list(a.grad)) == (0, [1, -1])
    assert nn.BCELoss()(a, [1, 1]).item() == math.inf


def test_class_probabilities_and_indices_agree():
    z = np.random.default_rng(0).normal(size=(2, 3, 4))
    labels = np.array([[0, 1, 2, 1], [2, 2, 0, 1]])
    by_index = nn.CrossEntropyLoss("none")(z, labels).data
    by_probability = nn.CrossEntropyLoss("none")(z, np.eye(3)[labels].transpose(0, 2, 1)).data
    assert by_index.shape == by_probability.shape
    np.testing.assert_allclose(by_index, by_probability, rtol=1e-14)


@pytest.mark.parametrize(
    ("loss", "slope"),
    [(nn.MSELoss, -1.5), (nn.L1Loss, -1), (nn.BCELoss, -4), (nn.BCEWithLogitsLoss, -0.4378235)],
)
@pytest.mark.parametrize("target", [1.0, 1, tg.Value(1.0)])
def test_the_loss_of_a_single_value(loss, slope, target):
    a = tg.Value(0.25)
    loss()(a * 1, target).backward()
    assert a.grad == pytest.approx(slope)
