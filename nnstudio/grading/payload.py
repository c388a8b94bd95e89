"""The data blocks of a hand-in: bytes in hidden HTML elements. docs/formats.md describes the format.

A block is base64, so it survives any change of line endings, line length or text encoding that keeps ASCII. Its
opening tag has both `<` and `"`. HTML serializers escape the first in text and the second in attribute values, so
nothing that a student types can form such a tag, even after a browser has saved the page again.
"""

import binascii
import re
import zlib
from base64 import b64decode, encodebytes
from collections.abc import Mapping
from itertools import islice

from nnstudio.errors import InputError

CHECKSUM_SIZE = 4  # in bytes: a CRC-32, which detects accidental damage and not deliberate edits
BLOCK_PATTERN = re.compile(rb'<div\s{1,9}data-nnstudio="([a-z0-9-]{1,20})"[^<>]{0,100}>([^<]*+)')


def embed_blocks(html: bytes, blocks: Mapping[str, bytes]) -> bytes:
    """Return `html` with an element for each of `blocks`, by its name, at the end of the body."""
    start, body_end, end = html.rpartition(b"</body>")
    elements = [
        b'\n<div data-nnstudio="%s" hidden>\n%s</div>\n' % (name.encode(), encodebytes(_compute_checksum(data) + data))
        for name, data in blocks.items()
    ]
    return b"".join([start, *elements, body_end, end])


def find_blocks(html: bytes, max_block_count: int) -> dict[str, memoryview]:
    """Return a view of each block's encoded text, by its name."""
    blocks = {}
    for match in islice(BLOCK_PATTERN.finditer(html), max_block_count + 1):
        if (name := match[1].decode()) in blocks:
            raise InputError(f"it is damaged: it has the data block “{name}” twice.", code="damaged-hand-in")
        blocks[name] = memoryview(html)[match.start(2) : match.end(2)]
    if len(blocks) > max_block_count:
        raise InputError(f"it has more than the maximum of {max_block_count} data blocks.", code="size-limit")
    return blocks


def decode_block(text: memoryview, max_bytes: int) -> bytes:
    """Return the data of a block that `find_blocks` found."""
    too_large = InputError(f"its data is larger than the maximum of {max_bytes / 1e6:.3g} MB.", code="size-limit")
    if len(text) > 2 * (max_bytes + CHECKSUM_SIZE):  # base64 and line breaks add less than half
        raise too_large
    try:
        decoded = b64decode(text)
    except binascii.Error:
        decoded = b""
    data = decoded[CHECKSUM_SIZE:]
    if decoded[:CHECKSUM_SIZE] != _compute_checksum(data):
        raise InputError("its data is damaged: it is incomplete, or was changed.", code="damaged-hand-in")
    if len(data) > max_bytes:
        raise too_large
    return data


def _compute_checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(CHECKSUM_SIZE)
