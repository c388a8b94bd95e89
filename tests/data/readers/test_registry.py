import subprocess
import sys

import numpy as np
import pytest

from nnstudio.data.examples import Examples
from nnstudio.data.readers import registry
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.data.readers.registry import READERS, Reader, read_data
from nnstudio.errors import InputError
from tests.helpers import encode_zip, raises_input_error

CONTENT = b"RAW!" + bytes(range(12))  # two images of 2×3 pixels


def read_raw_file(path, context):
    pixels = np.frombuffer(path.read_bytes()[4:], np.uint8)
    if len(pixels) % 6:
        raise InputError("it is truncated.", code="corrupt-file")
    return ReadResult(Examples.from_labels(pixels.reshape(-1, 6), ["a", "b"]).with_image_shape((2, 3)))


def register_raw_reader(monkeypatch, priority):
    reader = Reader(priority, lambda probe: probe.header.startswith(b"RAW!"), read_raw_file)
    monkeypatch.setattr(registry, "READERS", [*READERS, reader])


def test_one_entry_adds_a_format_also_inside_archives(tmp_path, monkeypatch):
    register_raw_reader(monkeypatch, priority=5)
    (tmp_path / "a.data").write_bytes(CONTENT)
    (tmp_path / "a.zip").write_bytes(encode_zip({"a.data": CONTENT}))
    for name in ("a.data", "a.zip"):
        assert read_data(tmp_path / name, ReadContext()).examples.images[1].tolist() == [[6, 7, 8], [9, 10, 11]]

    (tmp_path / "a.data").write_bytes(CONTENT[:-1])
    with raises_input_error("corrupt-file", "a.data: it is truncated"):
        read_data(tmp_path / "a.data", ReadContext())


def test_the_highest_priority_wins(tmp_path, monkeypatch):
    (path := tmp_path / "a.npy").write_bytes(CONTENT)
    register_raw_reader(monkeypatch, priority=5)
    with raises_input_error("corrupt-file", "not an array"):
        read_data(path, ReadContext())
    register_raw_reader(monkeypatch, priority=1000)
    assert read_data(path, ReadContext()).examples.classes == ("a", "b")


def test_priorities_are_distinct():
    assert len({reader.priority for reader in READERS}) == len(READERS)


@pytest.mark.parametrize("module", ["nnstudio.cli.parser", "nnstudio.gui.app.main_window"])
def test_launch_does_not_import_the_registry(module):
    script = f"import sys, {module}; print({registry.__name__!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
