"""What a reader may inspect to decide whether it supports a path."""

from dataclasses import dataclass
from pathlib import Path

from nnstudio.data.readers.streams import open_decompressed

HEADER_SIZE = 300  # bytes; tar's signature starts at 257


@dataclass(frozen=True)
class PathProbe:
    path: Path
    is_directory: bool
    header: bytes  # the first `HEADER_SIZE` bytes after gzip decompression; empty for a directory

    @classmethod
    def from_path(cls, path: Path) -> PathProbe:
        if path.is_dir():
            return cls(path, is_directory=True, header=b"")
        with open_decompressed(path) as stream:
            return cls(path, is_directory=False, header=stream.peek(HEADER_SIZE)[:HEADER_SIZE])

    def has_suffix(self, *suffixes: str) -> bool:
        """Return whether one of the last two suffixes, as in "a.pkl.gz", is among the lower-case `suffixes`."""
        return any(suffix.lower() in suffixes for suffix in self.path.suffixes[-2:])
