"""The files of the PyTorch export. `test_pytorch_training.py` runs them."""

import ast

import numpy as np
import pytest

from nnstudio.storage.run_file import load_run
from tests.helpers import make_fruit_rows, write_rows

HOSTILE_TEXT = "it's ''' {{ x }}); exit(3) #"


@pytest.fixture
def table_run(nnstudio, tmp_path):
    header, *rows = make_fruit_rows()
    rows = [["secret", HOSTILE_TEXT, *header[1:]], *([7_000_000 + 13 * index, *row] for index, row in enumerate(rows))]
    write_rows(tmp_path / "fruit.csv", rows)
    nnstudio("train --data fruit.csv --leave-out secret --epochs 2 --out run")
    return load_run(tmp_path / "run")


def test_the_script_is_short_stands_alone_and_quotes_its_data_file(nnstudio, tmp_path, table_run):
    output = nnstudio(f'export run "{HOSTILE_TEXT}.py"')
    text = (tmp_path / f"{HOSTILE_TEXT}.py").read_text("utf-8")
    nodes = list(ast.walk(ast.parse(text)))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert modules <= {"copy", "math", "numpy", "pathlib", "torch"}
    assert f"{HOSTILE_TEXT}-data.npz" in [node.value for node in nodes if isinstance(node, ast.Constant)]
    assert text.count("exit(3)") == 1 and len(text.splitlines()) < 130
    assert f"Wrote {HOSTILE_TEXT}-data.npz" in output


def test_the_data_file_has_the_splits_and_only_the_inputs(nnstudio, table_run):
    nnstudio("export run script.py")
    with np.load("script-data.npz", allow_pickle=False) as file:
        data = dict(file)
    assert data["input_names"].tolist() == [HOSTILE_TEXT, "width", "colour=green", "colour=red"]
    assert data["train_inputs"].shape == (table_run.split_sizes.train, 4)
    assert not [
        name
        for name, array in data.items()
        if "secret" in str(array) or (array.dtype.kind != "U" and array.max() > 1e6)
    ]
    for split in ("validation", "test"):
        z = table_run.build_model().forward(data[f"{split}_inputs"])
        assert np.mean(z.argmax(axis=1) == data[f"{split}_targets"]) == table_run.get_final_metric(f"{split}_accuracy")


def test_only_the_data_file_of_the_replaced_script_is_replaced(nnstudio, tmp_path, table_run):
    np.savez("script-data.npz", mine=[1])
    unrelated = (tmp_path / "script-data.npz").read_bytes()
    for _ in range(2):
        nnstudio("export run script.py --force")
    assert sorted(path.name for path in tmp_path.glob("script*")) == [
        "script-data-2.npz",
        "script-data.npz",
        "script.py",
    ]
    assert (tmp_path / "script-data.npz").read_bytes() == unrelated

    (tmp_path / "script.py").rename("renamed.py")  # it still reads script-data-2.npz
    assert "script-data-3.npz" in nnstudio("export run script.py")


def test_changed_or_missing_data_is_refused_and_nothing_is_written(nnstudio, tmp_path, table_run):
    table = tmp_path / "fruit.csv"
    table.write_text("\n".join(table.read_text("utf-8").splitlines()[:-5]), "utf-8")
    assert "fruit.csv has changed" in nnstudio("export run script.py", error_code="data-changed")
    table.unlink()
    assert "needs the run's data" in nnstudio("export run script.py", error_code="file-access")
    assert not list(tmp_path.glob("script*"))


def test_a_name_that_would_shadow_pytorch_is_refused(nnstudio, table_run):
    assert "in place of the module torch" in nnstudio("export run torch.py", error_code="invalid-value")
