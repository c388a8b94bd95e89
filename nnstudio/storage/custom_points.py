"""The points that the user has placed, and their undo history, in own-points.json and own-curve.json."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated

from pydantic import Field, PlainSerializer, PlainValidator

from nnstudio.data.dataset import DataSource
from nnstudio.data.synthetic.curves import FUNCTIONS
from nnstudio.data.synthetic.points import CUSTOM_NAME, GENERATORS
from nnstudio.errors import report_file_errors
from nnstudio.storage.files import get_data_directory, lock_resource
from nnstudio.storage.schema import deserialize_source, serialize_source
from nnstudio.storage.state_files import StoredModel, read_state, write_state

MAX_HISTORY_LENGTH = 200


def _parse_source(value: object) -> DataSource:
    """Accept a `DataSource` or its stored form, if it describes points."""
    try:
        source = deserialize_source(value) if isinstance(value, dict) else DataSource.model_validate(value)
    except KeyError as error:
        raise ValueError(f"a source has the unknown key {error}") from error
    built_in_names = FUNCTIONS if source.curve_name else GENERATORS
    if (source.curve_name or source.points_name) not in (built_in_names if source.points is None else (CUSTOM_NAME,)):
        raise ValueError("a source is not a set of points")
    return source


type PointsSource = Annotated[DataSource, PlainValidator(_parse_source), PlainSerializer(serialize_source)]


class PointsState(StoredModel):
    own: PointsSource | None = Field(default=None, alias="own")
    history: list[PointsSource] = Field(default_factory=list, alias="history")  # oldest first

    def list_custom_sources(self) -> list[DataSource]:
        return [source for source in [*self.history, self.own] if source and source.points]


class PointsStore:
    """Several windows share one file. Points that another window has saved join this window's history."""

    def __init__(self, file_name: str = "own-points.json") -> None:
        self.path: Path = get_data_directory() / file_name
        self._synced_state = PointsState()  # as last read or written by this window
        self._synced_content: bytes | None = None

    def load_state(self) -> PointsState:
        content = self._read_content()
        self._synced_state, self._synced_content = read_state(self.path, PointsState), content
        return self._synced_state.model_copy(update={"history": list(self._synced_state.history)})

    def save_state(self, state: PointsState) -> PointsState:
        """Return the state that was written."""
        with lock_resource("points"):
            history = list(state.history)
            if self._read_content() != self._synced_content:
                known_sources = {*self._synced_state.list_custom_sources(), *state.list_custom_sources()}
                stored_sources = read_state(self.path, PointsState).list_custom_sources()
                history = [source for source in stored_sources if source not in known_sources] + history
            state = PointsState(own=state.own, history=trim_history(history))
            write_state(self.path, state)
            self._synced_state, self._synced_content = state, self._read_content()
        return state

    def _read_content(self) -> bytes | None:
        with report_file_errors(self.path):
            return self.path.read_bytes() if self.path.exists() else None


def trim_history(history: list[DataSource]) -> list[DataSource]:
    """Cut to `MAX_HISTORY_LENGTH`, oldest first, starting with entries whose points are all in the next entry."""
    history = list(history)
    while len(history) > MAX_HISTORY_LENGTH:
        pairs = enumerate(pairwise(history[: MAX_HISTORY_LENGTH // 2]))
        redundant_indices = (index for index, (old, new) in pairs if set(old.points or ()) <= set(new.points or ()))
        del history[next(redundant_indices, 0)]
    return history
