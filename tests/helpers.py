"""Inputs that the tests make for themselves."""

import gzip
import io
import json
import struct
import sys
import time
import zipfile
from contextlib import contextmanager

import numpy as np
import openpyxl
import pytest
from PIL import Image, ImageDraw

from nnstudio.data.synthetic.pen_styles import load_digit_skeletons
from nnstudio.errors import InputError
from nnstudio.nn.cost_list import COST_NAMES, find_cost
from nnstudio.nn.layers.activations import ACTIVATIONS
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import plan_run
from nnstudio.training.run_training import train_run
from nnstudio.training.settings import Settings

SMALL_RUN_FLAGS = "--preset classic --train-size 300 --validation-size 100 --test-size 100 --epochs 2"
COMMAND_LINE = [sys.executable, "-m", "nnstudio"]
TIMEOUT_SECONDS = 120

COST_OUTPUT_PAIRS = [  # those that suit any number of outputs
    (cost, output) for cost in COST_NAMES if not find_cost(cost).predicts_sigma for output in find_cost(cost).outputs
]
ACTIVATION_COST_OUTPUTS = [(activation, *pair) for activation in ACTIVATIONS for pair in COST_OUTPUT_PAIRS]

SEVEN = [[(0.25, 0.2), (0.5, 0.2), (0.75, 0.2), (0.6, 0.5), (0.45, 0.85)]]
ONE = [[(0.5, 0.15), (0.5, 0.5), (0.5, 0.85)]]
ZERO = [[(0.5 + 0.22 * np.sin(t), 0.5 - 0.34 * np.cos(t)) for t in np.linspace(0, 2 * np.pi, 24)]]
CROSS = [[(0.2, 0.2), (0.8, 0.8)], [(0.8, 0.2), (0.2, 0.8)]]
PAUSE = [[(0.35, 0.2), (0.35, 0.8)], [(0.65, 0.2), (0.65, 0.8)]]
ROOF = [[(0.2, 0.7), (0.5, 0.3), (0.8, 0.7)]]

LESSON = """
title = "Mine"
text = "Two *rates*, <b>compared</b>."
seeds = 2

[settings]
train-size = 500
test-size = 500
validation-size = 0
epochs = 3

[[runs]]
label = "slow"
settings = { learning-rate = 0.001 }

[[runs]]
label = "fast"
published = 80

[[claims]]
text = "Fast wins."
run = "fast"
minus = "slow"
figure = "test-accuracy"
at-least = 20
"""


@contextmanager
def raises_input_error(code, *expected_values):
    """Expect an `InputError` with `code`, whose message names each of `expected_values`."""
    with pytest.raises(InputError) as raised:
        yield raised
    assert raised.value.code == code, raised.value
    assert all(str(value) in str(raised.value) for value in expected_values), raised.value


def plan_small_run(dataset, **changes):
    return plan_run(Settings().with_changes({"epochs": 2, "validation_size": 100} | changes), dataset)


def train_small_run(dataset, **changes):
    return train_to_end(plan_small_run(dataset, **changes), dataset)


def train_to_end(run, dataset):
    return list(train_run(run, dataset, TrainingControl()))[-1]


def to_arrays(strokes):
    return tuple(np.array(stroke, float) for stroke in strokes)


def make_number_strokes(text, spacing=25):
    """The strokes of a number, with its digits 100 high."""
    strokes = []
    for row, line in enumerate(text.split("\n")):
        left = 0
        for digit in line:
            digit_strokes = load_digit_skeletons()[int(digit)][0].to_strokes()
            strokes += [stroke + np.array([left, 150 * row]) for stroke in digit_strokes]
            left += max(stroke[:, 0].max() for stroke in digit_strokes) + spacing
    return strokes


def write_drawings(path, drawings):
    """From pairs of a label and strokes."""
    lines = (
        {"label": label, "strokes": [np.asarray(stroke).tolist() for stroke in strokes]} for label, strokes in drawings
    )
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), "utf-8")
    return path


def add_jitter(strokes, seed):
    rng = np.random.default_rng(seed)
    return [stroke + rng.normal(0, 0.02, stroke.shape) for stroke in to_arrays(strokes)]


def draw_image(strokes, size=200, pen_width=10, background="white", foreground="black", mode="RGB"):
    image = Image.new(mode, (size, size), background)
    for stroke in strokes:
        ImageDraw.Draw(image).line([(x * size, y * size) for x, y in stroke], foreground, pen_width, "curve")
    return image


def encode_idx(values):
    return (
        bytes([0, 0, 8, values.ndim]) + struct.pack(f">{values.ndim}I", *values.shape) + values.astype("u1").tobytes()
    )


def write_idx(directory, name, images, pattern="{}-{}-idx{}-ubyte", compress=False):
    directory.mkdir(exist_ok=True)
    squares = images.images
    for kind, values in (("images", squares), ("labels", images.targets)):
        content = encode_idx(values)
        (directory / pattern.format(name, kind, values.ndim)).write_bytes(
            gzip.compress(content) if compress else content
        )


def write_table(path, images, names=None):
    labels = images.targets if names is None else np.array(names)[images.targets]
    path.write_text(
        "".join(f"{y},{','.join(map(str, x))}\n" for x, y in zip(images.inputs, labels, strict=True)), "utf-8"
    )
    return path


def encode_python2_pickle(pairs):
    """As Python 2 wrote arrays, with their bytes as a `str`."""

    def encode_string(content):
        return b"T" + struct.pack("<I", len(content)) + content

    def encode_array(values):
        shape = b"(" + b"".join(b"J" + struct.pack("<i", length) for length in values.shape) + b"t"
        dtype = (
            b"cnumpy\ndtype\n"
            + encode_string(values.dtype.str[1:].encode())
            + b"K\x00K\x01\x87R(K\x03"
            + encode_string(b"<")
        )
        start = (
            b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85" + encode_string(b"b") + b"\x87R(K\x01"
        )
        return (
            start
            + shape
            + dtype
            + b"NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89"
            + encode_string(values.tobytes())
            + b"tb"
        )

    return b"\x80\x02(" + b"".join(encode_array(x) + encode_array(y) + b"\x86" for x, y in pairs) + b"t."


def encode_npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def encode_zip(entries):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def encode_image(image, image_format="PNG"):
    image.save(file := io.BytesIO(), image_format)
    return file.getvalue()


def encode_workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def make_fruit_rows(count=120):
    """A header and rows. The kind follows from the weight, and only partly from the colour."""
    rng, rows = np.random.default_rng(0), [["weight", "width", "colour", "kind"]]
    for kind in rng.integers(3, size=count).tolist():
        weight, width = round(100 + 60 * kind + rng.normal(0, 8), 1), round(rng.uniform(4, 9), 2)
        rows.append([weight, width, ["red", "green", "green"][kind - rng.integers(2)], ["plum", "apple", "pear"][kind]])
    return rows


def format_rows(rows, separator=",", format_cell=str, end="\n"):
    return "".join(separator.join(map(format_cell, row)) + end for row in rows)


def write_rows(path, rows):
    path.write_text(format_rows(rows), "utf-8")
    return path


def wait_until(condition):
    """Poll `condition` and return its first truthy result. Window tests use `User.wait_until`, which handles events."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition was still false after {TIMEOUT_SECONDS} s"
        time.sleep(0.01)
    return result


def collect_key_paths(value, prefix=""):
    """Return the dotted path of every key in a JSON value."""
    if isinstance(value, list):
        return sorted({path for item in value for path in collect_key_paths(item, prefix)})
    items = value.items() if isinstance(value, dict) else ()
    return [path for key, item in items for path in (prefix + key, *collect_key_paths(item, f"{prefix}{key}."))]
