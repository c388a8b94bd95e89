"""Stroke files: one drawing a line, as {"label": 7, "strokes": [[[x, y], ...], ...]}, with y pointing down.

The drawings may also form one JSON array, or have the Quick, Draw! format: {"word": "cat", "drawing": [[xs, ys], ...]}.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nnstudio.data.examples import MAX_CLASSES, Examples
from nnstudio.data.images.pixels import check_image_set_size
from nnstudio.data.labels import normalize_class_name
from nnstudio.data.preprocessing.image import MNIST_SHAPE, ImagePreprocessor
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.data.readers.probe import PathProbe
from nnstudio.data.readers.streams import enumerate_lines, open_decompressed
from nnstudio.errors import InputError, report_file_errors
from nnstudio.nn.arrays import Array
from nnstudio.progress import ProgressCallback

STROKE_SUFFIXES = (".ndjson", ".jsonl")
LEADING_BYTES = b"\xef\xbb\xbf \t\r\n"  # UTF-8's byte-order mark, and whitespace
MAX_STROKES = 1000
MAX_JSON_ARRAY_BYTES = 200_000_000
MAX_EMBEDDED_DRAWINGS, MAX_EMBEDDED_POINTS = 3000, 600_000  # drawings within these limits are stored in their runs


@dataclass(frozen=True, eq=False)
class Drawing:
    label: str | None
    strokes: tuple[Array, ...]  # each of shape (point_count, 2)
    _pixel_cache: dict[ImagePreprocessor, Array] = field(default_factory=dict, init=False)

    @classmethod
    def parse(cls, line: str) -> Drawing:
        return cls.from_json(_decode_json(line, "Each drawing must be on one line, unless all are in one array."))

    @classmethod
    def from_json(cls, json_value: Any) -> Drawing:
        """Validate a decoded JSON object. Error messages omit their subject, which `_prefix_errors` supplies."""
        try:
            record = {key.strip().lower(): value for key, value in json_value.items()}
            if "strokes" in record:
                strokes = tuple(np.array(stroke, float)[:, :2] for stroke in record["strokes"] if stroke != [])
            else:
                strokes = tuple(np.array(stroke[:2], float).T for stroke in record["drawing"])
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            message = 'has no "strokes" that are lists of [x, y] points. Save a table as CSV, not JSON.'
            raise InputError(message, code="invalid-drawing") from error
        if not all(stroke.shape[1:] == (2,) and (np.abs(stroke) < 1e12).all() for stroke in strokes):
            raise InputError("has a point that is not a pair of finite numbers.", code="invalid-drawing")
        strokes = tuple(stroke for stroke in strokes if len(stroke))
        if len(strokes) > MAX_STROKES:
            raise InputError(f"has {len(strokes):,} strokes; the maximum is {MAX_STROKES:,}.", code="too-large")
        label = record.get("label", record.get("word"))
        if not isinstance(label, str | int | float | None):
            raise InputError('has a "label" that is neither a string nor a number.', code="invalid-label")
        return cls(None if label in (None, "") else str(label), strokes)

    def rasterize(self, preprocessor: ImagePreprocessor) -> Array:
        if preprocessor not in self._pixel_cache:
            self._pixel_cache[preprocessor] = preprocessor.render_strokes(self.strokes)
        return self._pixel_cache[preprocessor]

    def with_label(self, label: str) -> Drawing:
        return Drawing(label, self.strokes)

    def to_json_line(self, exact: bool = False) -> str:
        """Return a line of a stroke file. Unless `exact`, coordinates are rounded to 4 decimals."""
        label = int(self.label) if self.label and re.fullmatch("0|[1-9][0-9]{0,9}", self.label) else self.label
        strokes = [(stroke if exact else stroke.round(4)).tolist() for stroke in self.strokes]
        return json.dumps({"label": label, "strokes": strokes})


def convert_drawings_to_examples(
    drawings: Sequence[Drawing], preprocessor: ImagePreprocessor, classes: tuple[str, ...]
) -> Examples | None:
    """Rasterise the drawings whose labels are in `classes`. Return None if there are none."""
    drawings = [drawing for drawing in drawings if normalize_class_name(drawing.label or "") in classes]
    if not drawings:
        return None
    pixels = np.array([drawing.rasterize(preprocessor) for drawing in drawings])
    examples = Examples.from_labels(pixels, [drawing.label for drawing in drawings])
    return examples.with_classes(classes).with_image_shape(preprocessor.image_shape)


def is_stroke_file(probe: PathProbe) -> bool:
    return probe.header.lstrip(LEADING_BYTES).startswith((b"{", b"[{")) or probe.has_suffix(".json", *STROKE_SUFFIXES)


def read_stroke_file(path: Path, context: ReadContext) -> ReadResult:
    return read_stroke_files([path], context)


def read_stroke_files(paths: Sequence[Path], context: ReadContext) -> ReadResult:
    """Read `paths` as one set. If `context.embedded_drawings` is set, it is read instead, and no file is opened."""
    with report_file_errors(paths[0]):
        preprocessor = context.image_preprocessor or ImagePreprocessor(
            image_shape=context.options.image_size or MNIST_SHAPE, channels=3 if context.options.color else 1
        )
    images, labels, numbers = [], [], []
    drawings_to_embed: list[Drawing] = []
    for path in paths:
        with report_file_errors(path):
            text = context.embedded_drawings
            drawings = _parse_embedded_drawings(text) if text else iter_drawings(path, context.report_progress)
            for location, drawing in drawings:
                if drawing.label is None and context.requires_labels:
                    raise InputError(f'{location} has no "label".', code="missing-labels")
                images.append(preprocessor.render_strokes(drawing.strokes))
                labels.append(drawing.label)
                if context.segmenter:
                    numbers.append(context.segmenter.segment_strokes(drawing.strokes))
                if len(drawings_to_embed) <= MAX_EMBEDDED_DRAWINGS and not context.preprocessor:
                    drawings_to_embed.append(drawing)
                check_image_set_size(len(images), preprocessor.input_shape)
    with report_file_errors(paths[0]):
        check_image_set_size(len(images), preprocessor.input_shape)
        pixels = np.array(images)
        has_labels = None not in labels and (context.requires_labels or len(set(labels)) <= MAX_CLASSES)
        examples = Examples.from_labels(pixels, labels) if has_labels else Examples.from_inputs(pixels)
    return ReadResult(
        examples.with_image_shape(preprocessor.image_shape),
        preprocessor=preprocessor,
        segmented_numbers=tuple(numbers),
        embedded_drawings=_serialize_for_embedding(drawings_to_embed),
    )


def iter_drawings(path: Path, report_progress: ProgressCallback) -> Iterator[tuple[str, Drawing]]:
    """Yield (location, drawing) for each drawing in `path`. A location is text such as "line 3"."""
    with open_decompressed(path, report_progress) as stream:
        if stream.peek(200).lstrip(LEADING_BYTES).startswith(b"["):
            yield from _parse_json_array(stream.read(MAX_JSON_ARRAY_BYTES))
            return
        for line_number, line in enumerate_lines(stream):
            if line.strip():
                with _prefix_errors(location := f"line {line_number}"):
                    drawing = Drawing.parse(line)
                yield location, drawing


def _parse_json_array(content: bytes) -> Iterator[tuple[str, Drawing]]:
    if len(content) >= MAX_JSON_ARRAY_BYTES:
        message = "it exceeds the limit for one JSON array, 200 MB. Put each drawing on its own line."
        raise InputError(message, code="too-large")
    with _prefix_errors("it"):
        json_values = _decode_json(content.decode("utf-8-sig"))
    for number, json_value in enumerate(json_values, 1):
        with _prefix_errors(location := f"drawing {number}"):
            drawing = Drawing.from_json(json_value)
        yield location, drawing


def _serialize_for_embedding(drawings: Sequence[Drawing]) -> str | None:
    point_count = sum(len(stroke) for drawing in drawings for stroke in drawing.strokes)
    if not drawings or len(drawings) > MAX_EMBEDDED_DRAWINGS or point_count > MAX_EMBEDDED_POINTS:
        return None
    return "\n".join(drawing.to_json_line(exact=True) for drawing in drawings)


def _parse_embedded_drawings(text: str) -> Iterator[tuple[str, Drawing]]:
    for number, line in enumerate(text.split("\n"), 1):
        with _prefix_errors(location := f"drawing {number}"):
            drawing = Drawing.parse(line)
        yield location, drawing


@contextmanager
def _prefix_errors(location: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{location} {error}", code=error.code) from error


def _decode_json(text: str, advice: str = "") -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        message = f"is not JSON ({getattr(error, 'msg', error)}). {advice}".strip()
        raise InputError(message, code="invalid-json") from error
