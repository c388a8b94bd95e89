import errno
import os
from copy import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from nnstudio.errors import InputError
from nnstudio.storage.run_file import load_run, open_model, save_run
from nnstudio.training.evaluation import predict_classes
from tests.helpers import raises_input_error, train_small_run


@pytest.fixture(scope="module")
def run(small_mnist):
    return train_small_run(
        small_mnist, hidden="3,4", activation="leaky-relu", cost="quadratic", output="linear", learning_rate=0.01
    )


@pytest.mark.parametrize("hidden", ["3,4", "conv3:4,pool,conv2:3,5"])
def test_round_trip_is_bit_exact(hidden, small_mnist, tmp_path):
    run = train_small_run(
        small_mnist, hidden=hidden, activation="leaky-relu", cost="quadratic", learning_rate=0.01, steering="l2=1@5"
    )
    save_run(run := replace(run, name="Zoë's <b>"), tmp_path / "a")
    opened = load_run(tmp_path / "a")
    assert opened.model_dump() == run.model_dump()
    assert opened.merge_histories().tobytes() == run.merge_histories().tobytes()
    actual, expected = (predict_classes(version, small_mnist.test.inputs).outputs for version in (opened, run))
    assert actual.tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("corrupt", "code", "cause"),
    [
        (lambda content: b"", "damaged-run", "damaged"),
        (lambda content: content[:-10], "damaged-run", "damaged"),
        (lambda content: content[:-100] + b"\1" * 100, "damaged-run", "layers."),
        (lambda content: content.replace(b'version\\": 3', b'version\\": 4'), "newer-format", "version 4"),
        (lambda content: content.replace(b"[3, 4]", b"[9, 4]"), "damaged-run", "its layers"),
    ],
)
def test_a_damaged_run_file_raises_with_its_name(run, tmp_path, corrupt, code, cause):
    save_run(run, path := tmp_path / "mine.safetensors")
    path.write_bytes(corrupt(path.read_bytes()))
    with raises_input_error(code, "mine.safetensors", cause):
        open_model(path)


@given(st.integers(0, 5000), st.sampled_from(b'09-e"[{}a\0'))
def test_a_changed_byte_never_changes_the_weights_unnoticed(run, tmp_path, position, byte):
    save_run(run, path := tmp_path / "mine")
    content = bytearray(path.read_bytes())
    content[position] = byte
    path.write_bytes(content)
    try:
        assert np.array_equal(open_model(path).parameters, run.parameters)
    except InputError as error:
        assert "mine" in str(error)


def test_a_foreign_safetensors_file_raises(tmp_path):
    save_file({"w": np.zeros(3)}, tmp_path / "other")
    with raises_input_error("not-a-run", "other"):
        open_model(tmp_path / "other")


def test_a_full_disk_leaves_the_old_file_and_no_temporary_file(run, home, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    save_run(run, path := home / "a", create_directory=True)
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with raises_input_error("file-access", path, "No space"):
        save_run(replace(run, name="new"), path)
    assert (list(home.iterdir()), load_run(path).name) == ([path], "")
