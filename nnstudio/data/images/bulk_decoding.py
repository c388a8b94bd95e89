"""Decoding of many image files to rows of raw inputs, with only a few at full size in memory at once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import SEEK_END, BytesIO
from itertools import batched
from pathlib import Path

import numpy as np
from PIL import Image

from nnstudio.data.images.channels import convert_image_to_row
from nnstudio.data.images.decoding import decode_photo
from nnstudio.errors import report_file_errors
from nnstudio.nn.arrays import Array
from nnstudio.parallel.thread_pool import MAX_CORES, count_cores

MAX_SMALL_FILE_BYTES = 16_000  # a smaller file takes mostly Python's time, which threads cannot share
FILES_PER_BATCH = 24
JPEG_START_OF_SCAN = b"\xff\xda"


def map_files[T](function: Callable[[Path], T], paths: Sequence[Path]) -> Iterator[T]:
    """Yield `function(path)` for each of `paths`, in order. Large files use threads, as Pillow releases the GIL."""
    with report_file_errors(paths[0]), paths[0].open("rb") as file:
        are_small = file.seek(0, SEEK_END) < MAX_SMALL_FILE_BYTES
    if are_small:
        yield from map(function, paths)
        return
    with ThreadPoolExecutor(min(count_cores(), MAX_CORES)) as executor:
        for batch in batched(paths, FILES_PER_BATCH, strict=False):
            yield from executor.map(function, batch)


class PhotoReader:
    """Reads image files as rows of RGB pixels, cropped and resized to `image_shape`.

    Parsing the header of a tiny JPEG takes longer than decoding it. So a file whose header equals that of an earlier
    one, which needed no conversion, goes straight to the decoder.
    """

    def __init__(self, image_shape: tuple[int, int]) -> None:
        self._image_shape = image_shape
        self._known_header = b""

    def read_row(self, path: Path) -> Array:
        with report_file_errors(path), path.open("rb") as file:
            content = file.read(MAX_SMALL_FILE_BYTES)
            if self._known_header and content.startswith(self._known_header):
                with suppress(ValueError):  # the file is longer, or corrupt, which `decode_photo` reports
                    image = Image.frombytes("RGB", self._image_shape[::-1], content, "jpeg", "RGB", "")
                    return convert_image_to_row(np.frombuffer(image.tobytes(), np.uint8).reshape(*self._image_shape, 3))
            file.seek(0)
            row = convert_image_to_row(decode_photo(file, self._image_shape))
        if len(content) < MAX_SMALL_FILE_BYTES and content.startswith(b"\xff\xd8"):
            self._remember_header(content)
        return row

    def _remember_header(self, content: bytes) -> None:
        image = Image.open(BytesIO(content), formats=["JPEG"])
        if image.mode == "RGB" and image.size[::-1] == self._image_shape and not image.getexif():
            self._known_header = content.rpartition(JPEG_START_OF_SCAN)[0]
