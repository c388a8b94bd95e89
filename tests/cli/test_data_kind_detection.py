from itertools import product

import pytest

from nnstudio.data.readers.text_detection import is_table_like
from tests.helpers import make_fruit_rows, write_rows

ROWS = list(product(["The cat", "A dog", "My aunt"], ["sees", "likes", "finds"], ["birds", "rain", "apples"]))


def test_sentences_with_equal_word_counts_are_text():
    assert not is_table_like("".join(f"{' '.join(row)}.\n" for row in ROWS))


@pytest.mark.parametrize(("separator", "end"), [(" ", "\n"), (",", ".\n"), (" ", " 3.\n")])
def test_columns_of_words_are_a_table(separator, end):
    assert is_table_like("".join(separator.join(row) + end for row in ROWS))


def test_the_transfer_preset_on_a_table_reports_the_layer(nnstudio, tmp_path):
    write_rows(tmp_path / "fruit.csv", make_fruit_rows())
    nnstudio("train --preset transfer --data fruit.csv", status=2, error_code="layer-needs-image")
