"""The JSON file beside a stroke file, which holds its class order, its empty classes and its undo history."""

from itertools import count
from pathlib import Path

from pydantic import Field, field_validator

from nnstudio.data.readers.stroke_files import Drawing
from nnstudio.errors import InputError
from nnstudio.storage.state_files import StoredModel

MAX_UNDO_RECORDS = 200


class UndoRecord(StoredModel):
    """One deletion or merge."""

    lines: list[str] = Field(alias="lines")  # the affected drawings, with their labels before the change
    removed_class: str | None = Field(default=None, alias="removed_class")
    class_index: int = Field(default=0, alias="class_index")  # of `removed_class`
    merged_into: str | None = Field(default=None, alias="merged_into")  # their new label; None for a deletion

    @field_validator("lines")
    @classmethod
    def _validate_lines(cls, lines: list[str]) -> list[str]:
        if any("\n" in line for line in lines):
            raise ValueError("a drawing must be on one line")
        return lines

    def parse_drawings(self) -> list[Drawing]:
        try:
            return [Drawing.parse(line) for line in self.lines]
        except InputError as error:
            raise InputError(f"A drawing in the undo history {error}", code="invalid-drawing") from error


class DrawingMetadata(StoredModel):
    class_names: list[str] = Field(default_factory=list, alias="class_names")
    undo_records: list[UndoRecord] = Field(default_factory=list, alias="undo_records")  # oldest first

    def push_record(self, record: UndoRecord) -> None:
        self.undo_records = [*self.undo_records, record][-MAX_UNDO_RECORDS:]

    def get_removed_classes(self) -> set[str]:
        return {record.removed_class for record in self.undo_records if record.removed_class}

    def find_unused_name(self, prefix: str, start: int = 1) -> str:
        """Return "`prefix` N". A removed class keeps its name reserved, so that an undo never merges two classes."""
        used_names = {*self.class_names, *self.get_removed_classes()}
        return next(name for number in count(start) if (name := f"{prefix} {number}") not in used_names)

    def rename_class(self, old: str, new: str) -> None:
        """Rename `old` in the class list and the history. A removed class that is called `new` gets a number."""
        if new in self.get_removed_classes():
            self._rename_in_history(new, self.find_unused_name(new, start=2))
        self._rename_in_history(old, new)
        self.class_names = [new if name == old else name for name in self.class_names]

    def _rename_in_history(self, old: str, new: str) -> None:
        for record in self.undo_records:
            drawings = record.parse_drawings()
            record.lines = [
                (drawing.with_label(new) if drawing.label == old else drawing).to_json_line() for drawing in drawings
            ]
            record.removed_class = new if record.removed_class == old else record.removed_class
            record.merged_into = new if record.merged_into == old else record.merged_into


def get_metadata_path(stroke_path: Path) -> Path:
    return stroke_path.with_name(f"{stroke_path.name}.meta")
