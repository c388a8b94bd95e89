"""Reading any bytes gives valid examples, or an InputError that names the file."""

import gzip
import io
import math
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.registry import read_data
from nnstudio.errors import InputError
from tests.helpers import (
    SEVEN,
    draw_image,
    encode_idx,
    encode_image,
    encode_npz,
    encode_python2_pickle,
    encode_workbook,
    encode_zip,
    format_rows,
    make_fruit_rows,
    raises_input_error,
)

TINY_IMAGES = np.arange(48, dtype=np.uint8).reshape(3, 4, 4) * 5


@pytest.mark.parametrize(
    ("header", "expected_values"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", ["Git LFS", "git lfs pull"]),
        (b"\x89HDF\r\n\x1a\n\0\0", ["HDF5", "savez"]),
        (b"PAR1\x15\x04\x15\xb0", ["Parquet", "CSV"]),
        (b"MATLAB 7.3 MAT-file", ["-v7"]),
        (b"7z\xbc\xaf\x27\x1c", ["Extract it"]),
    ],
)
@pytest.mark.parametrize("name", ["data.csv", "data.png", "data.npz", "data"])
def test_unsupported_format_is_named(tmp_path, name, header, expected_values):
    (tmp_path / name).write_bytes(header)
    with raises_input_error("unsupported-format", name, *expected_values):
        read_data(tmp_path / name, ReadContext())


def encode_oversized_npz():
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"descr": "|u1", "fortran_order": False, "shape": (10**6, 28, 28)}
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("x_train.npy", header.getvalue())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "create_content"),
    [
        ("a-images-idx3-ubyte", lambda: bytes([0, 0, 8, 3]) + struct.pack(">3I", 2_000_000, 28, 28)),
        ("a.npz", encode_oversized_npz),
        ("a.pkl", lambda: b"\x80\x04\x8e" + struct.pack("<Q", 2**33) + b"."),
        ("a.csv.gz", lambda: gzip.compress(b"0" * 10**7) * 100),
        ("a.pkl.gz", lambda: gzip.compress(b"\x80" * 10**7) * 100),
        ("a.zip", lambda: encode_zip({f"{number}/a.png": bytes(10**7) for number in range(10)})),
        ("a.xlsx", lambda: encode_workbook([{"A": 1}, {"XFD": 1}] + [{}] * 5000 + [{"A": 1}])),
        ("a.csv", lambda: b"1," * 80_000),
    ],
)
def test_huge_declared_size_is_rejected_before_allocating(tmp_path, name, create_content):
    (tmp_path / name).write_bytes(create_content())
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=name):
            read_data(tmp_path / name, ReadContext(requires_labels=False))
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def encode_mat(**arrays):
    savemat(file := io.BytesIO(), arrays)
    return file.getvalue()


def encode_npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


PNG = encode_image(draw_image(SEVEN, 24, 2))


SAMPLES = {
    "a.csv": b"label,px1,px2,px3,px4\n1,0,9,200,0\n2,0,0.5,30,0\n1,0,255,1e1,0\n",
    "b.csv": b"Title\nid;size;colour;class\n;cm;;\n1;0,5;red;a\n2;;Red;b\n3;1.200,5;blue;a\n4;7;blue;b\n",
    "c.txt": b'1.5 "a b" 0\n2.5 c 1\n3.5 c 0\n4.5 d 1\n',
    "d.csv": format_rows(make_fruit_rows(12)).encode(),
    "a.arff": b"@relation r\n@attribute a real\n@attribute class {x,y}\n@data\n1,x\n?,y\n3,x\n",
    "a.xlsx": encode_workbook(make_fruit_rows(12)),
    "a.npy": encode_npy(TINY_IMAGES),
    "a.zip": encode_zip({"7/a.png": PNG, "1/b.png": PNG}),
    "b.pkl": pickle.dumps([(TINY_IMAGES, np.arange(3))] * 2, 5),
    "a.json": b'[{"word": "cat", "drawing": [[[0, 5, 2], [0, 1, 9]]]}]',
    "a.csv.gz": gzip.compress(b"a,0.5,9.5\nb,1.5,5.5\na,2.5,3.5\nb,3.5,1.5\n", mtime=0),
    "a-images-idx3-ubyte": encode_idx(TINY_IMAGES),
    "a.npz": encode_npz(x_train=TINY_IMAGES, y_train=np.arange(3)),
    "a.pkl": encode_python2_pickle([(TINY_IMAGES, np.arange(3))] * 3),
    "a.jsonl": b'{"label": 7, "strokes": [[[0, 0], [5, 0.5], [2, 9]], [[1, 4]]]}\n{"label": "a", "strokes": []}',
    "a.png": PNG,
}
REPLACEMENT_BYTES = st.binary(max_size=3) | st.sampled_from(
    [b",", b"\n", b'"', b"-", b"nan", b"1e99", b"[", b"]", b"null", b" ", b"#"]
)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.filterwarnings("ignore:Reading `.npy`")  # a mutated header may look like one of Python 2
@settings(max_examples=settings.default.max_examples // 2)
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), REPLACEMENT_BYTES), max_size=4))
def test_mutated_file_gives_examples_or_an_input_error(tmp_path, name, edits):
    content = bytearray(SAMPLES[name])
    for fraction, length, replacement in edits:
        start = int(fraction * len(content))
        content[start : start + length] = replacement
    (tmp_path / name).write_bytes(content)
    try:
        result = read_data(tmp_path / name, ReadContext(requires_labels=False))
    except InputError as error:
        assert edits
        assert name in str(error)
    else:
        examples = result.examples
        if result.input_kind == "text":  # no number is left in it, and it is too short to be trained on
            with pytest.raises(InputError):
                load_dataset(DataSource(path=tmp_path / name))
        elif examples.inputs.dtype == np.uint8:
            assert examples.inputs.shape == (len(examples.targets), math.prod(examples.image_shape))
        else:
            assert np.isfinite(result.preprocessor.fit(examples).transform(examples.inputs)).all()
        assert 0 <= examples.targets.min() <= examples.targets.max() < max(1, len(examples.classes))


def test_corrupt_matlab_file_cannot_crash_the_app(tmp_path):
    """Each case starts a process, so there are few. The first has an unknown data type, which crashes SciPy 1.17."""
    valid = encode_mat(X=np.arange(12.0).reshape(4, 3), y=np.arange(4) % 2)
    for content in (valid[:176] + b"\xff\x7f" + valid[178:], valid[:200], valid[:128] + bytes(40)):
        (tmp_path / "a.mat").write_bytes(content)
        with raises_input_error("corrupt-file", "a.mat"):
            read_data(tmp_path / "a.mat", ReadContext())
