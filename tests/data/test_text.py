import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.data.preprocessing.text import UNKNOWN, TextPreprocessor, decode_text
from nnstudio.data.text_splits import create_character_examples
from nnstudio.errors import InputError

WORDS = ["the", "river", "ran", "past", "an", "old", "mill", "and", "nobody", "saw", "it", "turn"]


def generate_prose(separator=" ", line_count=60):
    rng = np.random.default_rng(0)
    return "".join(separator.join(rng.choice(WORDS, rng.integers(5, 14))) + ".\n" for _ in range(line_count))


def load_file(tmp_path, content, name="input.txt", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_dataset(DataSource(path=tmp_path / name, **options))


def test_running_text_is_split_in_order(tmp_path):
    dataset = load_file(tmp_path, text := generate_prose()[:2000])
    assert (len(dataset.train_validation), dataset.validation_count, len(dataset.test)) == (1900, 100, 100)
    assert decode_text(dataset.train_validation.targets) + decode_text(dataset.test.targets) == text
    assert not dataset.preprocessor.is_list


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("é", "e\u0301").encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_text_is_the_same_however_it_was_saved(tmp_path, encode):
    text = generate_prose().replace("old", "café")
    assert load_file(tmp_path, encode(text)).fingerprint == load_file(tmp_path, text).fingerprint


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{chr(0x4E00 + index) * 4}，{chr(0x5E00 + index) * 4}。\n" for index in range(50)),
        generate_prose().replace("\n", " "),
    ],
    ids=["chinese-verse", "one-line"],
)
def test_text_in_any_script_is_running_text(tmp_path, text):
    assert not load_file(tmp_path, text).preprocessor.is_list


def test_list_is_split_by_item_with_copies_together(tmp_path):
    items = [first + second for first in WORDS for second in WORDS] * 2
    dataset = load_file(tmp_path, " \n\n".join(items))
    text, boundary = decode_text(dataset.train_validation.targets), -dataset.validation_count
    splits = [part.split() for part in (text[:boundary], text[boundary:], decode_text(dataset.test.targets))]
    assert sorted(item for split in splits for item in split) == sorted(items)
    assert sum(len(set(split)) for split in splits) == len(set(items))


@pytest.mark.parametrize(
    "rows",
    [
        ["a,b,label", *(f"{index / 8},{index % 7},{'ab'[index % 2]}" for index in range(80))],
        ["a b label", *(f"{index / 8} {index % 7} {index % 2}" for index in range(80))],
        ["a;b;label", *(f"{WORDS[index % 5]};{WORDS[index % 7]};{'ab'[index % 2]}" for index in range(80))],
    ],
)
def test_damaged_table_is_refused_and_not_learnt_as_text(tmp_path, rows):
    assert not load_file(tmp_path, "\n".join(rows)).is_text
    rows[40] += rows[40][-2:] * 3
    with pytest.raises(InputError, match="41"):
        load_file(tmp_path, "\n".join(rows))
    assert load_file(tmp_path, "\n".join(rows), inputs="text").is_text


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (" \n", "empty-file"),
        ("Hello there.", "too-few-examples"),
        (generate_prose().encode() + b"\xe9 ", "wrong-encoding"),
    ],
    ids=["blank", "tiny", "cp1252"],
)
def test_unusable_text_is_refused(tmp_path, content, code):
    with pytest.raises(InputError) as error:
        load_file(tmp_path, content)
    assert error.value.code == code


def test_rare_and_unseen_characters_share_one_token():
    preprocessor = TextPreprocessor().fit(create_character_examples("abbacab"))
    assert preprocessor.vocabulary == f"{UNKNOWN}\nab"
    assert preprocessor.transform(create_character_examples("abc😀?").inputs).ravel().tolist() == [1, 2, 3, 0, 0]


@settings(max_examples=60)
@given(st.text("ab\n", min_size=1, max_size=30), st.integers(1, 6), st.booleans(), st.booleans())
def test_windows_predict_each_character_once_from_those_before_it(text, context, is_list, is_sequential):
    preprocessor = TextPreprocessor(is_list=is_list, context=context, is_sequential=is_sequential)
    windows = preprocessor.arrange_examples(create_character_examples(text))
    assert decode_text(windows.targets[windows.targets > 0]) == text
    if not is_sequential:
        expected = [("\n" * context + text[:index])[-context:] for index in range(len(text))]
        assert [decode_text(row) for row in windows.inputs] == expected
        return
    assert decode_text(windows.inputs[windows.targets > 0]) == "\n" + text[:-1]
    assert not (is_list and (windows.inputs[:, 1:] == ord("\n")).any())


def test_item_of_a_list_does_not_see_the_one_before_it():
    preprocessor = TextPreprocessor(is_list=True, vocabulary=f"{UNKNOWN}\nab", context=4)
    windows = preprocessor.arrange_examples(create_character_examples("aa\nbb\n"))
    assert preprocessor.transform(windows.inputs)[4].tolist() == [1, 1, 1, 3]
    assert preprocessor.transform(preprocessor.arrange_prompt("aa\nb")).tolist() == [[1, 1, 1, 3]]
