import pytest

from nnstudio.storage.run_file import load_run
from tests.helpers import SEVEN, draw_image, write_table


@pytest.mark.parametrize(
    ("directory_names", "classes"),
    [
        ([f"0e0{digit:x}" for digit in range(1, 11)], None),
        (["1", "7", "١", "٧"], None),
        (["007", "7", "7.0"], None),
        (["1e1", "10"], None),
        (["00", "01"], ["0", "1"]),
    ],
)
def test_each_directory_is_a_distinct_class(nnstudio, tmp_path, directory_names, classes):
    for name in directory_names:
        (tmp_path / "set" / name).mkdir(parents=True)
        for index in range(3):
            draw_image(SEVEN, 16, 2).save(tmp_path / "set" / name / f"{index}.png")
    nnstudio("train --data set --epochs 1 --out run")
    assert sorted(load_run(tmp_path / "run").task.classes) == sorted(classes or directory_names)


@pytest.mark.parametrize(
    ("names", "count"), [(["0", "00", "01", "001"], 4), (["1", '"1,000"', "2", "3"], 4), (["1", "1.0", "2", "3"], 3)]
)
def test_codes_in_a_table_are_distinct_classes(nnstudio, tmp_path, small_mnist, names, count):
    write_table(tmp_path / "d.csv", small_mnist.train_validation[small_mnist.train_validation.targets < 4], names)
    nnstudio("train --data d.csv --epochs 1 --out run")
    assert len(load_run(tmp_path / "run").task.classes) == count
