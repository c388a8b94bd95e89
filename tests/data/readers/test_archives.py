"""Zip and tar archives, as other programs write them."""

import gzip
import io
import tarfile
import tempfile
import zipfile

import pytest

from nnstudio.data.readers import archives
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.registry import read_data
from tests.helpers import ONE, SEVEN, draw_image, encode_image

IMAGES = {
    f"{label}/{index}.png": encode_image(draw_image(strokes, 60 + index, 3))
    for label, strokes in (("café", ONE), ("thé", SEVEN))
    for index in range(6)
}


def create_unflagged_zip(entries, encoding, create_system):
    """`zipfile` flags non-ASCII names, so write ASCII placeholders and replace their bytes."""
    placeholders = {name: f"{index:_>{len(name.encode(encoding))}}" for index, name in enumerate(entries)}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in entries.items():
            entry = zipfile.ZipInfo(placeholders[name])
            entry.create_system = create_system
            archive.writestr(entry, content)
    content = file.getvalue()
    for name, placeholder in placeholders.items():
        content = content.replace(placeholder.encode(), name.encode(encoding))
    return content


def create_tar(entries, links=()):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, target in links:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
        for name, content in entries.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


@pytest.mark.parametrize(
    ("encoding", "create_system", "accent"),
    [("utf-8", 3, "é"), ("utf-8", 19, "e\u0301"), ("cp437", 0, "é")],
    ids=["Linux", "macOS", "Windows"],
)
def test_zip_names_without_utf8_flag(nnstudio, tmp_path, encoding, create_system, accent):
    entries = {name.replace("é", accent): content for name, content in IMAGES.items()}
    (tmp_path / "a.zip").write_bytes(create_unflagged_zip(entries, encoding, create_system))
    output = nnstudio("describe a.zip")
    assert "café" in output and "thé" in output


def test_zip_name_in_unknown_encoding_is_rejected(nnstudio, tmp_path):
    (tmp_path / "a.zip").write_bytes(create_unflagged_zip(IMAGES, "latin-1", 3))
    assert "a.zip" in nnstudio("describe a.zip", error_code="invalid-file-name")


@pytest.mark.parametrize(
    ("name", "compress"), [("a.tar.gz", gzip.compress), ("a.tgz", gzip.compress), ("a.tar", bytes)]
)
def test_tar_equals_its_directory(nnstudio, tmp_path, name, compress):
    (tmp_path / name).write_bytes(compress(create_tar(IMAGES)))
    for image_name, content in IMAGES.items():
        (tmp_path / "images" / image_name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "images" / image_name).write_bytes(content)
    assert "café" in nnstudio(f"describe {name}")
    archived, extracted = (read_data(tmp_path / path, ReadContext()) for path in (name, "images"))
    assert archived.examples.digest == extracted.examples.digest


def test_tar_writes_nothing_outside_its_temporary_directory(nnstudio, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (tmp_path / "a.tar").write_bytes(create_tar(IMAGES | {"../up.txt": b"x"}))
    assert "../up.txt" in nnstudio("describe a.tar", error_code="path-outside-archive")
    (tmp_path / "a.tar").write_bytes(create_tar(IMAGES | {"café/link/up.txt": b"x"}, [("café/link", str(scratch))]))
    assert "Skipped links and special files in the archive: 1." in nnstudio("describe a.tar")
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("limit", ["MAX_ENTRIES", "MAX_BYTES"])
def test_tar_has_the_zip_limits(nnstudio, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 5)
    (tmp_path / "a.tar.gz").write_bytes(gzip.compress(create_tar(IMAGES)))
    assert "the limit for an archive" in nnstudio("describe a.tar.gz", error_code="too-large")


def test_oversized_tar_entry_is_rejected_from_its_header(nnstudio, tmp_path):
    entry = tarfile.TarInfo("a.png")
    entry.size = 10**9
    (tmp_path / "a.tar.gz").write_bytes(gzip.compress(entry.tobuf()))
    assert "64 MB" in nnstudio("describe a.tar.gz", error_code="too-large")


def test_truncated_tar_is_rejected(nnstudio, tmp_path):
    content = create_tar(IMAGES)
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        last_entry = archive.getmembers()[-1]
    for truncated in (content[: last_entry.offset], content[: last_entry.offset_data + 9], gzip.compress(content)[:-6]):
        (tmp_path / "a.tar.gz").write_bytes(truncated)
        assert "a.tar.gz" in nnstudio("describe a.tar.gz", error_code="corrupt-file")
