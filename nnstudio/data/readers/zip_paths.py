"""Paths inside a zip archive, so that a directory of images is read without extracting it."""

import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self, override


class ZipPath(Path):
    """Implements only what the reader of image directories calls. Create the root with `from_entries`."""

    _children: dict[str, Self] | None  # by name; None for a file
    _archive: zipfile.ZipFile
    _entry: zipfile.ZipInfo

    @classmethod
    def from_entries(cls, path: Path, archive: zipfile.ZipFile, entries: Mapping[str, zipfile.ZipInfo]) -> Self:
        """Return the root of `archive`, which is at `path`. As in extraction, any ".." in a name is dropped."""
        root = cls(path)
        root._children = {}
        for entry_name, entry in entries.items():
            node = root
            for name in entry_name.split("/"):
                if name not in ("", ".", ".."):
                    node = node._add_child(name)
            node._archive, node._entry = archive, entry
        return root

    def _add_child(self, name: str) -> Self:
        if self._children is None:
            self._children = {}
        if name not in self._children:
            self._children[name] = child = type(self)(self, name)
            child._children = None
        return self._children[name]

    @override
    def with_segments(self, *segments: Any) -> Any:
        """A derived path, such as `parent`, is an ordinary one, which serves for comparison and for messages."""
        return Path(*segments)

    @override
    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._children is not None

    @override
    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self._children is None

    @override
    def iterdir(self) -> Any:
        return iter((self._children or {}).values())

    @override
    def rglob(self, pattern: Any, **options: Any) -> Iterator[Self]:
        if pattern != "*":
            raise ValueError(f'pattern must be "*", not {pattern!r}')
        for child in self.iterdir():
            yield child
            if child.is_dir():
                yield from child.rglob(pattern)

    @override
    def open(self, *arguments: Any, **options: Any) -> Any:
        """Open the entry for reading bytes."""
        return self._archive.open(self._entry)
