"""Files that are handed on name their data without its directories, and still find it on their own machine."""

import shutil

import pytest

from nnstudio.storage.run_file import load_run
from tests.helpers import make_fruit_rows, write_rows


@pytest.fixture
def table_paths(nnstudio, tmp_path):
    """A run on a training and a test file of the same name, in a directory that is named after an account."""
    header, *rows = make_fruit_rows(150)
    paths = []
    for part, part_rows in (("first", rows[:100]), ("second", rows[100:])):
        (tmp_path / "account-name" / part).mkdir(parents=True)
        paths.append(write_rows(tmp_path / "account-name" / part / "fruit.csv", [header, *part_rows]))
    nnstudio(f"train --data '{paths[0]}' --test-data '{paths[1]}' --epochs 1 --out run")
    return paths


def test_no_export_holds_a_directory(nnstudio, tmp_path, table_paths):
    names = [f"out.{suffix}" for suffix in ("py", "onnx", "npz", "toml", "csv", "html")]
    for name in names:
        nnstudio(f"export run {name}")
    for name in ["run", *names]:
        assert b"account-name" not in (tmp_path / name).read_bytes(), name


def test_a_moved_run_file_finds_its_data(tmp_path, table_paths):
    (tmp_path / "elsewhere").mkdir()
    source = load_run((tmp_path / "run").rename(tmp_path / "elsewhere" / "run")).source
    assert [source.path, source.test_path] == table_paths


def test_on_another_machine_the_data_is_found_beside_the_run(nnstudio, tmp_path, home, table_paths):
    nnstudio(f"train --data '{table_paths[0]}' --epochs 1 --out run")
    shutil.rmtree(home)
    assert str(load_run(tmp_path / "run").source.path) == "fruit.csv"
    shutil.copy(table_paths[0], tmp_path)
    assert load_run(tmp_path / "run").source.path == tmp_path / "fruit.csv"
