"""The values that the macros in report/macros.html render: tables, emphasised text and embedded images."""

import io
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image

from nnstudio.nn.arrays import Array

COLORS = ("#0072b2", "#d55e00", "#009e73", "#b8569a", "#c98a00", "#3fa3dc", "#5d4ab0", "#55504a")
NEUTRAL_COLOR = "#5b6675"  # of what belongs to no run


@dataclass(frozen=True)
class Emphasis:
    tag: Literal["b", "mark"]
    text: str


@dataclass(frozen=True)
class EmbeddedImage:
    url: str  # a data URL, so that the report needs no other file
    description: str

    @classmethod
    def from_pixels(cls, pixels: Array, description: str) -> EmbeddedImage:
        """`pixels` is uint8, of shape (height, width) or (height, width, 3)."""
        Image.fromarray(np.ascontiguousarray(pixels)).save(buffer := io.BytesIO(), "PNG")
        return cls(f"data:image/png;base64,{b64encode(buffer.getvalue()).decode()}", description)


type Cell = str | Emphasis | list[EmbeddedImage]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]  # the first cell of each is its heading


def get_color(index: int) -> str:
    return COLORS[index % len(COLORS)]
