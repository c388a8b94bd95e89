"""Text that feeds no input is in neither the run file nor any export."""

import numpy as np
import pytest

from nnstudio.export.formats import EXPORT_FORMATS
from tests.helpers import write_rows


def create_rows(create_contact):
    rng = np.random.default_rng(0)
    rows = [[round(rng.normal(), 4), create_contact(index), rng.choice(["a", "b"])] for index in range(200)]
    return [["size", "contact", "label"], *rows]


@pytest.mark.parametrize(
    "create_contact",
    [
        lambda index: f"private{min(index, 198)}@example.org",
        lambda index: f"private{index}@example.org" if index % 2 else "unlisted",
    ],
    ids=["one repeated value", "rare categories"],
)
def test_unused_text_is_in_no_file(nnstudio, tmp_path, create_contact):
    write_rows(tmp_path / "t.csv", create_rows(create_contact))
    nnstudio("train --data t.csv --epochs 1 --out run")
    for suffix in EXPORT_FORMATS:
        nnstudio(f"export run exported{suffix}")
    for path in [tmp_path / "run", *tmp_path.glob("exported*")]:
        content = path.read_bytes()
        if path.suffix == ".npz":  # it may be compressed
            with np.load(path) as arrays:
                content = b"".join(array.tobytes() for array in arrays.values())
        assert b"@example" not in content and "@example".encode("utf-32-le") not in content, path.name


def test_a_category_of_the_test_rows_alone_is_not_stored(nnstudio, tmp_path):
    rows = create_rows(lambda index: "unlisted" if index < 180 else "confidential")
    write_rows(tmp_path / "t.csv", rows)
    nnstudio("train --data t.csv --epochs 1 --out run")
    assert b"confidential" in (tmp_path / "run").read_bytes()

    # Alternating labels are not shuffled, so with a test file, the last rows are outside the first 100.
    write_rows(tmp_path / "t.csv", [rows[0], *([*row[:2], "ab"[index % 2]] for index, row in enumerate(rows[1:]))])
    write_rows(tmp_path / "test.csv", [rows[0], [9.5, "confidential", "a"], [8.5, "confidential", "b"]])
    nnstudio("train --data t.csv --test-data test.csv --train-size 100 --validation-size 10 --epochs 1 --out run")
    assert b"confidential" not in (tmp_path / "run").read_bytes()


def test_a_run_with_redacted_categories_recognises_its_table_and_a_subset(nnstudio, tmp_path):
    rows = create_rows(lambda index: f"private{index}@example.org" if index % 2 else "unlisted")
    write_rows(tmp_path / "t.csv", rows)
    nnstudio("train --data t.csv --epochs 1 --out run")
    [result] = nnstudio("evaluate --model run t.csv --json")
    assert (result["part"], result["count"]) == ("test", 40)
    write_rows(tmp_path / "subset.csv", rows[:101])
    assert nnstudio("evaluate --model run subset.csv --json")[0]["seen_count"] > 60
