from collections import Counter

import numpy as np
import pytest

from nnstudio.data import text_lines
from nnstudio.data.dataset import DataSource, create_text_dataset
from nnstudio.data.preprocessing.text import decode_text, encode_text
from nnstudio.data.text_lines import compute_line_hashes, select_lines


def generate_lines(seed, count=200):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list("ab中😀"), rng.integers(6))) + "\n" for _ in range(count)]


@pytest.mark.parametrize("slice_size", [1, 7, 10_000])
def test_hashes_are_equal_exactly_for_equal_lines(monkeypatch, slice_size):
    monkeypatch.setattr(text_lines, "SLICE_SIZE", slice_size)
    lines = generate_lines(slice_size)
    hashes = compute_line_hashes(encode_text("".join(lines) + "ab")).tolist()
    lines.append("ab\n")  # a missing last newline makes no difference
    assert len(set(zip(lines, hashes, strict=True))) == len(set(lines)) == len(set(hashes))


@pytest.mark.parametrize("slice_size", [1, 7, 10_000])
@pytest.mark.parametrize("count", [0, 50])
def test_selected_lines_match_a_list(monkeypatch, slice_size, count):
    monkeypatch.setattr(text_lines, "SLICE_SIZE", slice_size)
    lines = generate_lines(slice_size)
    indices = np.random.default_rng(0).integers(len(lines), size=count)
    assert decode_text(select_lines(encode_text("".join(lines)), indices)) == "".join(lines[i] for i in indices)


def test_list_is_shuffled_by_groups_of_copies():
    lines = generate_lines(0)
    dataset = create_text_dataset(DataSource(), "".join(f" {line}" for line in lines))
    groups = [line * count for line, count in Counter(lines).items() if line != "\n"]
    np.random.default_rng(0).shuffle(groups)
    assert decode_text(dataset.train_validation.targets) + decode_text(dataset.test.targets) == "".join(groups)
