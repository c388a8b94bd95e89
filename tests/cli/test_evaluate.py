import shutil
from copy import replace

import pytest

from nnstudio.data.dataset import load_mnist
from nnstudio.storage.run_file import load_run, save_run
from tests.helpers import write_table

SHORT_RUN_FLAGS = "--hidden 30 --epochs 25 --json --out run"


def test_evaluate_scores_only_the_test_split_of_the_training_file(nnstudio, tmp_path, small_mnist):
    table = write_table(tmp_path / "d.csv", small_mnist.train_validation)
    *_, last, _ = nnstudio(f"train --data d.csv {SHORT_RUN_FLAGS}")
    shutil.copy(table, "copy.csv")
    for name in ("d.csv", "copy.csv"):
        [evaluation] = nnstudio(f"evaluate --model run {name} --json")
        assert (evaluation["part"], evaluation["count"], evaluation["accuracy"]) == ("test", 120, last["test_accuracy"])

    write_table(tmp_path / "other.csv", small_mnist.test)
    [evaluation] = nnstudio("evaluate --model run other.csv --json")
    assert (evaluation["part"], evaluation["count"]) == ("all", 200)
    assert "no test" not in nnstudio("evaluate --model run other.csv")


@pytest.mark.parametrize("rows", [slice(0, 700), slice(599, None, -1)], ids=["grown", "reordered"])
def test_a_changed_file_is_scored_without_its_trained_rows(nnstudio, tmp_path, small_mnist, rows):
    write_table(tmp_path / "d.csv", small_mnist.train_validation)
    nnstudio(f"train --data d.csv {SHORT_RUN_FLAGS}")
    write_table(tmp_path / "d.csv", load_mnist().train_validation[rows])
    [evaluation] = nnstudio("evaluate --model run d.csv --json")
    assert (evaluation["part"], evaluation["seen_count"]) == ("all", load_run(tmp_path / "run").split_sizes.train)
    assert "d.csv has changed" in nnstudio("evaluate --model run d.csv")


def test_training_file_with_a_separate_test_file_is_scored_on_its_validation_rows(nnstudio, tmp_path, small_mnist):
    write_table(tmp_path / "d.csv", small_mnist.train_validation)
    write_table(tmp_path / "t.csv", small_mnist.test)
    *_, last, _ = nnstudio(f"train --data d.csv --test-data t.csv {SHORT_RUN_FLAGS}")
    [evaluation] = nnstudio("evaluate --model run d.csv --json")
    assert (evaluation["seen_count"], evaluation["accuracy"]) == (540, last["validation_accuracy"])
    assert nnstudio("evaluate --model run t.csv --json")[0]["accuracy"] == last["test_accuracy"]


def test_appended_rows_are_detected_without_a_fingerprint(nnstudio, tmp_path, small_mnist):
    write_table(tmp_path / "d.csv", small_mnist.train_validation)
    nnstudio(f"train --data d.csv --train-size 300 --test-size 100 {SHORT_RUN_FLAGS}")
    save_run(replace(load_run(tmp_path / "run"), fingerprint=None), tmp_path / "run")
    assert nnstudio("evaluate --model run d.csv --json")[0]["part"] == "test"
    write_table(tmp_path / "d.csv", load_mnist().train_validation[:700])
    assert "has changed" in nnstudio("evaluate --model run d.csv")
