"""What version 0.1.0 pickled still opens."""

import pickle
from pathlib import Path

import numpy as np

import tinygrad_fr as tg


def test_a_model_its_optimiser_and_variables():
    saved = pickle.loads((Path(__file__).parent / "saved" / "release_0_1_0.pickle").read_bytes())
    model, optimizer, value, tensor = saved
    assert (value.data, value.grad, value.name) == (2, 4, "v")
    assert (tensor.tolist(), tensor.dtype, tensor.requires_grad) == ([1, 2], np.float32, False)
    assert model.eval()([1.0, 2.0]).item() == 5
    tg.fit(model, [[1.0, 2.0]], [0.0], tg.nn.MSELoss(), optimizer, epochs=1)
    assert optimizer.steps == 2
