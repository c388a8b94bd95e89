import struct

import numpy as np
from scipy.io import savemat

from nnstudio.data.dataset import load_mnist
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.registry import read_data


def encode_mat_element(data_type, content):
    return struct.pack("<II", data_type, len(content)) + content + bytes(-len(content) % 8)


def encode_unnamed_mat_array(array_class, data_type, values):
    flags, shape = struct.pack("<II", array_class, 0), struct.pack("<ii", len(values), 1)
    fields = [(6, flags), (5, shape), (1, b""), (data_type, values.tobytes())]
    return encode_mat_element(14, b"".join(encode_mat_element(*field) for field in fields))


def write_mat_with_string(path, string_name, **arrays):
    """A MATLAB string is an opaque object (class 17) that refers to an unnamed uint8 array at the file's end."""
    savemat(path, arrays)
    fields = [(6, struct.pack("<II", 17, 0)), (1, string_name.encode()), (1, b"MCOS"), (1, b"string")]
    reference = encode_unnamed_mat_array(13, 6, np.array([0xDD000000, 2, 1, 1, 1, 1], "<u4"))
    string = encode_mat_element(14, b"".join(encode_mat_element(*field) for field in fields) + reference)
    path.write_bytes(path.read_bytes() + string + encode_unnamed_mat_array(9, 2, np.zeros(64, np.uint8)))


def test_mat_file_with_a_string_variable(nnstudio, tmp_path):
    digits = load_mnist().test[:60]
    write_mat_with_string(tmp_path / "a.mat", "author", scans=digits.inputs, answers=digits.targets)
    assert "cannot be read: “author”" in nnstudio("describe a.mat")
    assert np.array_equal(read_data(tmp_path / "a.mat", ReadContext()).examples.inputs, digits.inputs)


def test_mat_string_labels_are_not_replaced_by_another_array(nnstudio, tmp_path):
    write_mat_with_string(tmp_path / "a.mat", "y", X=load_mnist().test.inputs[:60], folds=np.arange(60) % 3)
    assert "cellstr" in nnstudio("train --data a.mat", error_code="unsupported-array")
