"""The user's options for reading data. An option that is None is inferred from the data."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict, field_validator

from nnstudio.data.images.pixels import MAX_IMAGE_SIZE, ImageShape


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    label_column: str | None = None  # "first", "last", or a column's name or number
    task: Literal["classification", "regression"] | None = None
    inputs: Literal["pictures", "features", "text"] | None = None  # the `Preprocessor.kind`
    columns: tuple[str, ...] | None = None  # the feature columns
    leave_out: tuple[str, ...] | None = None  # columns to exclude from the features
    handwriting: bool | None = None  # whether image files are normalised as handwriting
    image_size: ImageShape | None = None  # also given as 64 or "48x64"
    color: bool | None = None  # whether images are RGB, or greyscale
    turn: Literal[0, 90, 180, 270] | None = None  # clockwise rotation in degrees
    flip: bool | None = None  # horizontally, after the rotation
    invert: bool | None = None
    as_stored: bool | None = None  # disables inferred corrections and class names, and ignores a validation split
    encoding: str | None = None  # of a text table with no byte-order mark; None is UTF-8
    reader_version: Literal[2] | None = None  # set in runs of format version 2, whose tables need that version's rules

    @field_validator("image_size", mode="before")
    @classmethod
    def _parse_image_size(cls, size: object) -> object:
        if not isinstance(size, int | str):
            return size
        if match := re.fullmatch(r"\s*(\d{1,9})\s*(?:[xX×]\s*(\d{1,9})\s*)?", str(size)):
            height, width = int(match[1]), int(match[2] or match[1])
            if min(height, width) >= 2 and max(height, width) <= MAX_IMAGE_SIZE:
                return height, width
        raise ValueError(
            f"“{size}” is not a size from 2 to {MAX_IMAGE_SIZE} pixels, such as 64 or 48x64 (height first)"
        )

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode("utf-8" if encoding is None else encoding)
        except (LookupError, ValueError) as error:
            raise ValueError(f"“{encoding}” is not a text encoding, such as cp1252 or gbk") from error
        return encoding

    def to_read_options(self) -> ReadOptions:
        """Return a copy without the fields of any subclass."""
        return ReadOptions(**{name: getattr(self, name) for name in ReadOptions.model_fields})

    def list_kind_specific_flags(self) -> list[tuple[str, str]]:
        """Return (flag, input kind) for each option that is set and applies to only one kind of input."""
        options = [
            (self.handwriting, "--handwriting", "pictures"),
            (self.image_size, "--image-size", "pictures"),
            (self.color, "--color", "pictures"),
            (self.turn, "--turn", "pictures"),
            (self.flip, "--flip", "pictures"),
            (self.invert, "--invert", "pictures"),
            (self.columns, "--columns", "features"),
            (self.leave_out, "--leave-out", "features"),
        ]
        return [(flag, input_kind) for value, flag, input_kind in options if value is not None]
