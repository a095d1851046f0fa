"""Compiled kernels are reused, and a cache in any state costs only time."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("numba")

PROGRAM = """
import sys, tinygrad_fr as tg
tg.manual_seed(0)
model = tg.nn.Sequential(tg.nn.Linear(2, 1), tg.nn.Sigmoid())
optimizer = tg.optim.SGD(model.parameters(), lr=float(sys.argv[1]))
history = tg.fit(model, *tg.datasets.blobs(), tg.nn.BCELoss(), optimizer, backend="numba")
print(history.loss[-1], "numba" in sys.modules)
"""


def run(cache, lr="0.1"):
    environment = {**os.environ, "TINYGRAD_FR_CACHE": str(cache)}
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, lr], text=True, env=environment
    )
    loss, compiled = output.split()
    return loss, compiled == "True"


def test_reuse_and_damage(tmp_path):
    loss, compiled = run(tmp_path)
    assert compiled and run(tmp_path) == (loss, False)
    other_loss, compiled = run(tmp_path, lr="0.3")
    assert other_loss != loss and not compiled
    (kernel,) = tmp_path.iterdir()
    whole = kernel.read_bytes()
    for damaged in (whole[:-100], whole[:-500] + bytes(500)):
        kernel.write_bytes(damaged)
        assert run(tmp_path) == (loss, True)
    assert run(tmp_path) == (loss, False)
    assert run(kernel / "cannot be a folder") == (loss, True)
