import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from cases import C, model_c
from numpy.testing import assert_allclose, assert_equal

import tinygrad_fr as tg
from tinygrad_fr import nn, optim

STATE = {
    "file": np.arange(3, dtype=np.float32),
    "a/b": np.ones((0, 2)),
    "a": {"b": np.array(2.5), 1: (True, None, "é", 1e-300, [np.array([True])])},
    "__tinygrad_fr__": np.array([7]),
}


def test_round_trip(tmp_path):
    tg.save(STATE, tmp_path / "state")
    loaded = tg.load(tmp_path / "state")
    assert repr(loaded) == repr(STATE)
    assert [path.name for path in tmp_path.iterdir()] == ["state"]


def test_numpy_alone_can_read_the_weights(tmp_path):
    tg.save(model_c().state_dict(), tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz") as archive:
        assert_equal(archive["0.weight"], C.W1)


def test_a_file_of_format_1_opens_whole():
    """Case C, saved after one step of Adam with lr = 0.1. This file must never be replaced."""
    saved = tg.load(Path(__file__).parent / "saved" / "format_1.npz")
    model = model_c()
    optimizer = optim.Adam(model.parameters())
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    assert_allclose(model[0].bias.data, C.B1 - 0.1 * np.sign(C.hidden_delta), atol=1e-7)
    assert_allclose(optimizer.state[model[2].bias]["exp_avg"], np.multiply(0.1, C.output_delta))
    assert (optimizer.lr, optimizer.steps, saved["note"]) == (0.1, 1, ["é", (1, None)])


def test_any_truncation_or_changed_byte_is_refused_or_harmless(tmp_path):
    path, state = tmp_path / "model.npz", nn.Linear(2, 1).state_dict()
    tg.save(state, path)
    whole = path.read_bytes()
    for position in range(len(whole)):
        path.write_bytes(whole[:position])
        with pytest.raises(ValueError, match="truncated"):
            tg.load(path)
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            assert_equal(tg.load(path), state)
        except ValueError as error:
            assert "Cannot load" in str(error)


def test_foreign_files_are_refused(tmp_path):
    path = tmp_path / "other.npz"
    path.write_bytes(pickle.dumps({"weight": [1.0]}))
    with pytest.raises(ValueError, match=r"not a file written by tg\.save"):
        tg.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model/data.pkl", b"")
    with pytest.raises(ValueError, match=r"torch\.load"):
        tg.load(path)
    np.savez(path, weight=np.array([None]))
    with pytest.raises(ValueError, match="pickle"):
        tg.load(path)
    np.savez(path, __tinygrad_fr__=np.frombuffer(json.dumps({"format": 99}).encode(), np.uint8))
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        tg.load(path)


def test_an_interrupted_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def interrupt(file, *args, **kwargs):
        file.write(b"half")
        raise KeyboardInterrupt

    path = tmp_path / "model.npz"
    tg.save({"old": np.ones(2)}, path)
    with pytest.raises(TypeError, match="state_dict"):
        tg.save({"model": nn.Linear(1, 1)}, path)
    monkeypatch.setattr(np.lib.format, "write_array", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tg.save({"new": np.ones(2)}, path)
    assert list(tg.load(path)) == ["old"] and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_a_plain_numpy_archive_is_a_dict_of_arrays(write, tmp_path):
    state = model_c().state_dict()
    write(tmp_path / "plain.npz", **state)
    assert_equal(tg.load(tmp_path / "plain.npz"), state)


@pytest.mark.parametrize("masked", [np.ma.array([1.0, 2.0], mask=[0, 1]), np.ma.masked])
def test_a_mask_is_not_dropped(masked, tmp_path):
    with pytest.raises(TypeError, match="masked array at 'data/0'"):
        tg.save({"data": [masked]}, tmp_path / "state.npz")


def test_overwriting_where_chmod_is_refused(tmp_path, monkeypatch):
    def refuse(*args, **kwargs):
        raise PermissionError

    tg.save("old", tmp_path / "state.npz")
    monkeypatch.setattr(os, "chmod", refuse)
    tg.save("new", tmp_path / "state.npz")
    assert tg.load(tmp_path / "state.npz") == "new"
