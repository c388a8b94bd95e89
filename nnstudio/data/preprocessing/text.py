"""The preprocessor of text. Raw inputs and targets are Unicode code points, and a model receives tokens."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from nnstudio.data.examples import Examples, ExampleSequence
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.nn.arrays import Array, Shape

UNKNOWN = "\ufffd"  # token 0, which all rare and unseen characters share
NEWLINE = ord("\n")  # also what precedes a text, and what ends an item of a list
PADDING = 0  # fills a window after its last character; no text holds this code point
MIN_CHARACTER_COUNT, MAX_VOCABULARY_SIZE, MAX_CONTEXT = 2, 3000, 512
SLICE_SIZE = 1_000_000  # characters that are converted or counted at a time, since each is widened to 4 or 8 bytes


class TextPreprocessor(Preprocessor):
    """A dataset has an example for each character: the target is that character, and the input the one before it.

    `arrange_lazily` turns those into the windows of `context` characters that a model reads.
    """

    supported_settings: ClassVar[tuple[str, ...]] = ("context",)

    kind: Literal["text"] = "text"
    is_list: bool = False  # whether each line is an item of its own, which is modelled from its start to its end
    vocabulary: str = Field(default=UNKNOWN + "\n", min_length=2, max_length=MAX_VOCABULARY_SIZE)  # by token
    context: int = Field(default=1, ge=1, le=MAX_CONTEXT)
    is_sequential: bool = False  # whether the model predicts at every position of a window, or only after the last

    @property
    def example_noun(self) -> str:
        return "characters"

    @property
    def input_shape(self) -> Shape:
        return (self.context,)

    def describe_input(self) -> str:
        return "a list" if self.is_list else "running text"

    def is_compatible(self, other: object) -> bool:
        return isinstance(other, TextPreprocessor) and other.is_list == self.is_list

    def fit(self, training: Examples, engineered_features: Collection[str] = ()) -> Self:
        """Choose the vocabulary: the most frequent characters of `training`, in the order of their code points."""
        counts = count_code_points(training.targets)
        counts[ord(UNKNOWN)], counts[NEWLINE] = 0, np.iinfo(counts.dtype).max
        candidates = np.flatnonzero(counts >= MIN_CHARACTER_COUNT)
        chosen = candidates[np.argsort(-counts[candidates], kind="stable")[: MAX_VOCABULARY_SIZE - 1]]
        return self.model_copy(update={"vocabulary": UNKNOWN + decode_text(np.sort(chosen))})

    def arrange_lazily(self, examples: Examples) -> ExampleSequence:
        """Return windows, in order, in which each character of `examples` is a target exactly once."""
        if self.is_sequential:
            return TextWindows(examples, np.append(self.find_window_starts(examples), len(examples)), self.context)
        previous = examples.inputs[:, 0]
        if self.context > 1:
            previous = np.pad(previous, (self.context - 1, 0), constant_values=NEWLINE)
        return Examples(sliding_window_view(previous, self.context), examples.targets)  # a view for each character

    def find_window_starts(self, examples: Examples) -> Array:
        """Return the index of each window's first character. An item that is longer than `context` gets several."""
        boundaries = find_line_boundaries(examples.targets) if self.is_list else np.array([0, len(examples)])
        window_counts = -(-np.diff(boundaries) // self.context)
        earlier_counts = np.cumsum(window_counts) - window_counts
        starts = np.repeat(boundaries[:-1] - self.context * earlier_counts, window_counts)
        starts += np.arange(0, self.context * len(starts), self.context)
        return starts

    def arrange_prompt(self, prompt: str) -> Array:
        """Return the raw input, of shape (1, length), from which to predict the character after `prompt`."""
        if self.is_list:
            prompt = prompt.rpartition("\n")[2]
        padding = "\n" * (1 if self.is_sequential else self.context)
        return encode_text((padding + prompt)[-self.context :])[None]

    def transform(self, inputs: Array) -> Array:
        """Return int64 tokens. In a list, all that precedes the current item reads as newlines."""
        if self.is_list and not self.is_sequential:
            is_earlier = np.logical_or.accumulate(inputs[:, ::-1] == NEWLINE, axis=1)[:, ::-1]
            inputs = np.where(is_earlier, NEWLINE, inputs)
        return convert_to_tokens(inputs, self.vocabulary)

    def find_blank_inputs(self, inputs: Array) -> Array:
        return np.zeros(len(inputs), bool)


@dataclass(frozen=True, eq=False)
class TextWindows:
    """Windows that are cut when they are indexed. With their padding, all of a list's take many times its memory."""

    characters: Examples
    boundaries: Array  # the index of each window's first character, and then the number of characters
    context: int

    def __len__(self) -> int:
        return len(self.boundaries) - 1

    def __getitem__(self, indices: slice | Array) -> Examples:
        positions = self.boundaries[:-1][indices, None] + np.arange(self.context)
        is_padding = positions >= self.boundaries[1:][indices, None]
        inputs = self.characters.inputs[:, 0].take(positions, mode="clip")
        targets = self.characters.targets.take(positions, mode="clip")
        inputs[is_padding] = targets[is_padding] = PADDING
        return Examples(inputs, targets)


def encode_text(text: str) -> Array:
    """Return the code points of `text`, in the smallest dtype that holds them."""
    parts = [np.zeros(0, np.uint8)]
    for start in range(0, len(text), SLICE_SIZE):
        code_points = np.frombuffer(text[start : start + SLICE_SIZE].encode("utf-32-le", "replace"), np.uint32)
        parts.append(code_points.astype(np.min_scalar_type(code_points.max())))
    return np.concatenate(parts)


def decode_text(code_points: Array) -> str:
    return str(code_points.astype("<u4").data, "utf-32-le")


def find_line_boundaries(code_points: Array) -> Array:
    """Return the index at which each line starts, and then len(code_points). A line includes its newline."""
    is_boundary = np.ones(len(code_points) + 1, bool)
    np.equal(code_points[:-1], NEWLINE, out=is_boundary[1:-1])
    return np.flatnonzero(is_boundary).astype(np.int32)


def count_code_points(code_points: Array) -> Array:
    """Return how often each code point occurs, by its value."""
    counts = np.zeros(0x110000, np.int64)
    for start in range(0, len(code_points), SLICE_SIZE):
        slice_counts = np.bincount(code_points[start : start + SLICE_SIZE])
        counts[: len(slice_counts)] += slice_counts
    return counts


def convert_to_tokens(code_points: Array, vocabulary: str) -> Array:
    """Return the index in `vocabulary` of each code point, or 0 for one that is not in it."""
    return _build_token_table(vocabulary).take(code_points, mode="clip")


@lru_cache(maxsize=8)
def _build_token_table(vocabulary: str) -> Array:
    """Return the token of each code point. The last entry stands for all larger code points."""
    code_points = encode_text(vocabulary[1:])
    table = np.zeros(int(code_points.max()) + 2, np.int64)
    table[code_points] = np.arange(1, len(vocabulary))
    return table
