"""Reading the files to grade, within limits, and the names that Moodle and Canvas give them."""

import os
import random
import tracemalloc
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest

from nnstudio.errors import InputError
from nnstudio.grading import sources
from nnstudio.grading.sources import iterate_source_files
from nnstudio.grading.uploaders import identify_uploader


def create_zip(*members, compression=ZIP_DEFLATED):
    with ZipFile(content := BytesIO(), "w", compression) as archive:
        for name, data in members:
            archive.writestr(name, data)
    return content.getvalue()


def declare_size(content, byte_count):
    """Overwrite the decompressed size of the first member, in the central directory."""
    offset = content.index(b"PK\1\2") + 24
    return content[:offset] + byte_count.to_bytes(4, "little") + content[offset + 4 :]


def read_files(path):
    """Return each file's content or error code, by its name."""
    contents = {}
    for file in iterate_source_files(path):
        try:
            contents[file.name] = file.read()
        except InputError as error:
            contents[file.name] = error.code
    return contents


def test_each_unreadable_zip_is_listed_and_the_rest_is_read(tmp_path):
    small = create_zip(("a.html", b"a"))
    students = {
        "bzip2.zip": create_zip(("a.html", b"a"), compression=ZIP_BZIP2),
        "deep.zip": create_zip(("a.zip", small)),
        "empty.zip": create_zip(("directory/", b"")),
        "good.zip": small,
        "huge.zip": declare_size(small, 10**9),
        "large.zip": declare_size(small, 10**8 + 1),
        "many.zip": create_zip(*((str(index), b"") for index in range(201))),
        "truncated.zip": small[:-10],
    }
    (tmp_path / "class.zip").write_bytes(create_zip(*students.items()))
    expected = {
        "bzip2.zip/a.html": "unsupported-compression",
        "deep.zip/a.zip": "nested-archive",
        "empty.zip": "no-hand-ins",
        "good.zip/a.html": b"a",
        "huge.zip": "size-limit",
        "large.zip/a.html": "size-limit",
        "many.zip": "size-limit",
        "truncated.zip": "corrupt-file",
    }
    assert read_files(tmp_path / "class.zip") == expected
    assert read_files(tmp_path) == {f"class.zip/{name}": value for name, value in expected.items()}
    fractions = [file.fraction for file in iterate_source_files(tmp_path)]
    assert fractions == [index / 8 for index in range(8)]


def test_a_member_that_understates_its_size_is_not_decompressed_whole(tmp_path):
    (path := tmp_path / "class.zip").write_bytes(declare_size(create_zip(("a.html", bytes(20_000_000))), 10))
    tracemalloc.start()
    try:
        assert read_files(path) == {"a.html": "corrupt-file"}
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("limit", "value"), [("MAX_INDEX_BYTES", 100), ("MAX_FILE_COUNT", 2)])
def test_a_zip_with_too_many_files_is_rejected(limit, value, monkeypatch, tmp_path):
    (path := tmp_path / "class.zip").write_bytes(create_zip(*((name, b"") for name in "abc")))
    monkeypatch.setattr(sources, limit, value)
    with pytest.raises(InputError, match="maximum"):
        read_files(path)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_names_are_only_labels_and_repeated_ones_stay_apart(tmp_path):
    members = [("../a.html", b"1"), ("b\\c.html", b"2"), ("d.html", b"3"), ("d.html", b"4"), ("b/Thumbs.db", b"")]
    (path := tmp_path / "class.zip").write_bytes(create_zip(*members))
    assert read_files(path) == {"../a.html": b"1", "b/c.html": b"2", "d.html": b"3", "(2)/d.html": b"4"}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs POSIX special files")
def test_links_special_files_and_oversized_files_are_not_read(tmp_path):
    (tmp_path / "a.html").write_bytes(b"a")
    (tmp_path / "link.html").symlink_to("a.html")
    (tmp_path / "loop").symlink_to(".")
    os.mkfifo(tmp_path / "pipe.zip")
    (tmp_path / "large.html").touch()
    os.truncate(tmp_path / "large.html", 10**8 + 1)
    unopened = dict.fromkeys(["link.html", "loop", "pipe.zip"], "not-a-file")
    assert read_files(tmp_path) == {"a.html": b"a", "large.html": "size-limit", **unopened}


def test_random_damage_to_one_zip_never_hides_the_next_file(tmp_path):
    generator, intact = random.Random(0), create_zip(("é/a.html", b"abc" * 20), ("b.html", b"b"))
    (tmp_path / "z.html").write_bytes(b"z")
    for _ in range(150):
        damaged = bytearray(intact)
        for _ in range(3):
            damaged[generator.randrange(len(damaged))] = generator.choice([0, 255, generator.randrange(256)])
        (tmp_path / "a.zip").write_bytes(create_zip(("a.zip", damaged)) if generator.random() < 0.5 else damaged)
        contents = read_files(tmp_path)
        assert contents["z.html"] == b"z" and len(contents) > 1


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("Zoë O'Neil_12345_assignsubmission_file_/x.html", ("Zoë O'Neil", "12345", "")),
        ("all.zip/Zoë Li_7_assignsubmission_file_zoe@example.org.html", ("Zoë Li", "7", "zoe@example.org")),
        ("lizoe_123_456_my_run_1_2_x.html", ("lizoe", "123", "")),
        ("lizoe_LATE_123_456_z_li@example.org.zip/x.html", ("lizoe", "123", "z_li@example.org")),
        ("zoe@example.org/hand-in.html", ("", "", "zoe@example.org")),
        ("hand-in.html", ("", "", "")),
    ],
)
def test_the_uploader_is_read_from_the_name(file, expected):
    assert identify_uploader(file) == expected
