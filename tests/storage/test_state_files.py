"""The keys in the JSON files of the data directory are fixed, whatever the attributes are called."""

import json
from pathlib import Path

import pytest

from nnstudio.data.dataset import DataSource
from nnstudio.storage.custom_points import PointsState, PointsStore
from nnstudio.storage.drawing_metadata import DrawingMetadata, UndoRecord
from nnstudio.storage.state_files import read_state, write_state
from tests.helpers import raises_input_error


def test_drawing_metadata_has_fixed_keys(tmp_path):
    record = {"lines": ["{}"], "removed_class": "a", "class_index": 1, "merged_into": "b"}
    metadata = DrawingMetadata(class_names=["b"], undo_records=[UndoRecord.model_validate(record)])
    write_state(path := tmp_path / "set.meta", metadata)
    assert json.loads(path.read_bytes()) == {"class_names": ["b"], "undo_records": [record]}
    assert read_state(path, DrawingMetadata) == metadata


def test_custom_points_have_the_keys_of_a_stored_source():
    custom = DataSource(path=Path("points:own"), points=[(0.5, -1, 1, False)])
    state = PointsState(own=custom, history=[DataSource(path=Path("points:xor"), point_count=40)])
    (store := PointsStore()).save_state(state)
    assert json.loads(store.path.read_bytes()) == {
        "own": {"data": "points:own", "points": [[0.5, -1, 1, False, False]]},
        "history": [{"data": "points:xor", "count": 40}],
    }
    assert PointsStore().load_state() == state


@pytest.mark.parametrize("source", [{"path": "points:xor"}, {"data": "table.csv"}, {"data": 3}, "points:xor", [1]])
def test_an_invalid_points_file_is_renamed(source, home):
    home.mkdir(exist_ok=True)
    (store := PointsStore()).path.write_text(content := json.dumps({"history": [source]}))
    with raises_input_error("corrupt-file", "own-points.json"):
        store.load_state()
    assert [path.read_text() for path in home.glob("own-points.json*.damaged")] == [content]
