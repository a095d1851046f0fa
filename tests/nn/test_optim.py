import numpy as np
import pytest

import tinygrad_fr as tg
from tinygrad_fr import nn, optim


@pytest.mark.parametrize("kind", [tg.Value, tg.Tensor])
def test_a_parameter_listed_twice_is_updated_once(kind):
    p = kind(1.0, requires_grad=True)
    optimizer = optim.SGD([p, p], lr=0.1)
    (p * 1).backward()
    optimizer.step()
    assert p.item() == 0.9


def test_learning_rates_can_be_set_and_grouped():
    a, b = tg.Value(0.0), tg.Value(0.0)
    optimizer = optim.SGD([{"params": [a]}, {"params": [b], "lr": 2}], lr=1)
    (a + b).backward()
    optimizer.step()
    optimizer.lr = 10
    optimizer.step()
    assert (a.data, b.data, optimizer.lr) == (-11, -12, 10)


def test_float32_survives_a_float64_learning_rate_and_a_change_of_dtype():
    layer = nn.Linear(1, 1)
    optimizer = optim.Adam(layer.parameters())
    for dtype in (np.float64, np.float32):
        optimizer.param_groups[0]["lr"] = np.float64(0.1)
        layer.astype(dtype)([1.0]).backward()
        optimizer.step()
        assert layer.weight.dtype == optimizer.state[layer.weight]["exp_avg"].dtype == dtype


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda p: optim.SGD([]), "no parameters"),
        (lambda p: optim.SGD(p), "list of parameters"),
        (lambda p: optim.SGD(nn.Linear(1, 1)), r"model\.parameters\(\)"),
        (lambda p: optim.SGD([p * 2]), "leaf"),
        (lambda p: optim.SGD([np.ones(1)]), "leaf"),
        (lambda p: optim.SGD([p], lr=-1), "lr"),
        (lambda p: optim.SGD([p], lr=float("nan")), "lr"),
        (lambda p: optim.SGD([p], nesterov=True), "momentum"),
        (lambda p: optim.Adam([p], betas=(0.9, 1)), "betas"),
        (lambda p: optim.Adam([{"params": [p]}, {"params": [p]}]), "two groups"),
        (lambda p: optim.Adam([p]).load_state_dict(optim.SGD([p]).state_dict()), "another kind"),
        (lambda p: optim.Adam([p]).load_state_dict(optim.AdamW([p]).state_dict()), "another kind"),
        (lambda p: optim.SGD([p]).load_state_dict({"weight": p}), "not an optimiser"),
    ],
)
def test_bad_settings_are_explained(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build(tg.tensor([1.0], True))


@pytest.mark.parametrize(("kind", "expected"), [(optim.Adam, 0.9), (optim.AdamW, 0.85)])
def test_a_state_from_an_older_pytorch_is_taken_as_the_optimisers_own(kind, expected):
    w = tg.Value(1.0)
    saved = kind([w], lr=0.1, weight_decay=0.5).state_dict()
    del saved["param_groups"][0]["decoupled_weight_decay"], saved["steps"]
    optimizer = kind([w])
    optimizer.load_state_dict(saved)
    (w * w).backward()
    optimizer.step()
    assert w.data == pytest.approx(expected)
