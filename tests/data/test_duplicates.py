"""No score counts an example that was trained on. Labels are random here, so only a leak can beat chance."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.data.duplicates import hash_rows
from nnstudio.training.settings import Settings
from nnstudio.training.split_sizes import SplitSizes
from tests.helpers import write_rows, write_table

HEADER = [*"abcdef", "label"]
MEMORIZE = "--hidden 200 --epochs 120 --batch-size 32 --learning-rate 0.01 --dropout 0 --json --out run"


def make_random_rows(row_count, seed=0):
    rng = np.random.default_rng(seed)
    return [[*rng.normal(size=6).round(3).tolist(), str(rng.choice(["no", "yes"]))] for _ in range(row_count)]


def make_survey_rows(row_count, seed=0):
    rng = np.random.default_rng(seed)
    categories = [["red", "green", "blue"], ["small", "large"], ["north", "south", "east", "west"], ["no", "yes"]]
    return [["colour", "size", "region", "label"]] + [
        [str(rng.choice(values)) for values in categories] for _ in range(row_count)
    ]


def shuffle_rows(rows):
    return [rows[index] for index in np.random.default_rng(1).permutation(len(rows))]


def test_copies_stay_in_one_split(nnstudio, tmp_path):
    write_rows(tmp_path / "d.csv", [HEADER, *shuffle_rows(make_random_rows(200) * 3)])
    *_, last, _ = nnstudio(f"train --data d.csv {MEMORIZE}")
    assert last["train_accuracy"] > 0.95
    assert last["test_accuracy"] < 0.7 and last["validation_accuracy"] < 0.8
    assert "400 examples with the same inputs" in nnstudio("describe d.csv")


@given(st.lists(st.integers(1, 4), min_size=20, max_size=40), st.integers(1, 14), st.booleans())
def test_no_input_is_in_two_splits(tmp_path_factory, copy_counts, validation_size, has_test_file):
    directory = tmp_path_factory.mktemp("tables")
    distinct = make_random_rows(len(copy_counts))
    rows = shuffle_rows([row for row, count in zip(distinct, copy_counts, strict=True) for _ in range(count)])
    test_path = write_rows(directory / "t.csv", [HEADER, *distinct[:5], *make_random_rows(7, seed=1)])
    path = write_rows(directory / "d.csv", [HEADER, *rows])
    dataset = load_dataset(DataSource(path=path, test_path=test_path if has_test_file else None))
    splits = SplitSizes.from_settings(Settings(validation_size=validation_size), dataset).select_examples(dataset)
    inputs = [set(map(tuple, examples.inputs.tolist())) for examples in splits.values()]
    assert len(inputs) == 3 and sum(map(len, inputs)) == len(set.union(*inputs))
    assert sum(map(len, splits.values())) == len(rows) + 7 * has_test_file


def test_repeats_in_a_table_of_categories_are_samples(nnstudio, tmp_path):
    write_rows(tmp_path / "d.csv", make_survey_rows(500))
    write_rows(tmp_path / "new.csv", make_survey_rows(300, seed=1))
    [description] = nnstudio("describe d.csv --json")
    assert description["parts"]["test"] == 100 and not any("opies" in note for note in description["notes"])
    nnstudio("train --data d.csv --epochs 1 --out run")
    [evaluation] = nnstudio("evaluate --model run new.csv --json")
    assert (evaluation["count"], evaluation["seen_count"]) == (300, 0)


def test_very_frequent_input_is_in_every_split(nnstudio, tmp_path):
    write_rows(tmp_path / "d.csv", [HEADER, *shuffle_rows(make_random_rows(200) + [[0] * 6 + ["no"]] * 100)])
    dataset = load_dataset(DataSource(path=tmp_path / "d.csv"))
    assert 10 <= np.count_nonzero(~dataset.test.inputs.any(axis=1)) <= 30 and len(dataset.test) == 60


def test_an_oversampled_class_counts_as_copies(tmp_path):
    rows = [[*row[:-1], "no"] for row in make_random_rows(200)]
    rows += [[*row[:-1], "yes"] for row in make_random_rows(10, seed=1)] * 20
    dataset = load_dataset(DataSource(path=write_rows(tmp_path / "d.csv", [HEADER, *shuffle_rows(rows)])))
    assert not set(map(tuple, dataset.train_validation.inputs.tolist())) & set(map(tuple, dataset.test.inputs.tolist()))


def test_copies_of_training_images_are_dropped_from_the_test_split(nnstudio, tmp_path, small_mnist):
    write_table(tmp_path / "d.csv", small_mnist.train_validation[:300])
    write_table(tmp_path / "t.csv", small_mnist.train_validation[220:400])
    [description] = nnstudio("describe d.csv --test-data t.csv --json")
    assert description["parts"]["test"] == 100
    assert "Left out of the test split, as copies of examples to train on: 80." in description["notes"]


def test_test_split_of_only_copies_is_replaced_by_a_holdout(nnstudio, tmp_path, small_mnist):
    shutil.copy(write_table(tmp_path / "d.csv", small_mnist.train_validation[:300]), tmp_path / "t.csv")
    [description] = nnstudio("describe d.csv --test-data t.csv --json")
    assert (description["parts"]["test"], description["count"]) == (60, 300)


@pytest.mark.parametrize("keeps_training_file", [True, False])
def test_evaluate_leaves_out_trained_rows_in_any_order_and_file(nnstudio, tmp_path, home, keeps_training_file):
    rows = make_random_rows(300)
    write_rows(tmp_path / "d.csv", [HEADER, *rows])
    nnstudio(f"train --data d.csv --validation-size 0 {MEMORIZE}")
    shutil.rmtree(home / "training-hashes") if keeps_training_file else (tmp_path / "d.csv").unlink()
    write_rows(tmp_path / "sorted.csv", [row[::-1] for row in [HEADER, *sorted(rows)]])
    write_rows(tmp_path / "superset.csv", [HEADER, *make_random_rows(100, seed=1), *rows])
    write_rows(tmp_path / "subset.csv", [HEADER, *rows[:150]])
    ordered, superset, subset = (
        nnstudio(f"evaluate --model run {name}.csv --json")[0] for name in ("sorted", "superset", "subset")
    )
    assert (ordered["count"], ordered["seen_count"]) == (60, 240) and ordered["accuracy"] < 0.7
    assert (superset["count"], superset["seen_count"]) == (160, 240) and superset["accuracy"] < 0.7
    assert subset["count"] + subset["seen_count"] == 150 and 15 < subset["count"] < 45
    assert "trained on them: 240 examples" in nnstudio("evaluate --model run sorted.csv")


def test_evaluate_gives_no_score_if_every_example_was_trained_on(nnstudio, tmp_path, small_mnist):
    write_table(tmp_path / "d.csv", small_mnist.train_validation[:50])  # the bundled model was trained on these
    [evaluation] = nnstudio("evaluate d.csv --json")
    assert (evaluation["count"], evaluation["seen_count"], evaluation["accuracy"]) == (0, 50, None)
    assert "No example of d.csv is left" in nnstudio("evaluate d.csv")


def test_evaluate_warns_if_training_hashes_are_unavailable(nnstudio, tmp_path, home):
    rows = make_random_rows(100)
    write_rows(tmp_path / "d.csv", [HEADER, *rows])
    nnstudio("train --data d.csv --epochs 1 --out run")
    shutil.rmtree(home)
    (tmp_path / "d.csv").rename(tmp_path / "same.csv")
    write_rows(tmp_path / "sorted.csv", [HEADER, *sorted(rows)])
    assert "not on this machine" in nnstudio("evaluate --model run sorted.csv")
    assert nnstudio("evaluate --model run same.csv --json")[0]["count"] == 20


def test_hashes_depend_on_the_values_alone():
    values = np.array([[0.0, np.nan, 1], [-0.0, -np.nan, 1], [0, 1, np.nan]])
    first, second, third = hash_rows(values)
    assert first == second != third
    assert hash_rows(np.asfortranarray(values)).tolist() == [first, second, third]
    one_hot_pairs = np.array([np.eye(60)[i] + np.eye(60)[j] for i in range(60) for j in range(i)], np.float32)
    assert len(set(hash_rows(one_hot_pairs).tolist())) == len(one_hot_pairs)
