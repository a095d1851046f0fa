import os
import subprocess
from pathlib import Path

import pytest

import tinygrad_fr as tg

HERE = Path(__file__).parent


@pytest.mark.skipif("PYODIDE_DIR" not in os.environ, reason="needs a folder with Pyodide")
def test_train_compare_explain_and_drop_a_long_chain():
    arguments = os.environ["PYODIDE_DIR"], Path(tg.__file__).parent, HERE / "in_pyodide.py"
    output = subprocess.check_output(["node", HERE / "pyodide.mjs", *arguments], encoding="utf-8")
    assert "emscripten numpy True\nsign\n" in output
    assert "∂L/∂w = " in output and "−0.5379" in output  # 2(σ(1) − 1)
    assert "text/html" in output
    assert output.endswith("dropped 1.0\ndropped [1.]\n")
