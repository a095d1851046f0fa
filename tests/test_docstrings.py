"""The examples in docstrings run, with the usual imports at hand."""

import doctest
import importlib
import pkgutil

import numpy as np
import pytest

import tinygrad_fr as tg

MODULES = [module.name for module in pkgutil.walk_packages(tg.__path__, "tinygrad_fr.")]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    usual = {"np": np, "tg": tg, "nn": tg.nn, "optim": tg.optim}
    assert doctest.testmod(importlib.import_module(name), globs=usual).failed == 0
