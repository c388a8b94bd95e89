"""Headers, delimiters, encodings and empty rows of table files."""

import pytest

from tests.helpers import encode_workbook, format_rows, make_fruit_rows, write_rows

HEADER, *ROWS = make_fruit_rows()


def create_text(classes):
    return format_rows([["size", "label"], *([index / 7, classes[index % 2]] for index in range(40))], end="\r\n")


def test_an_orange_header_names_the_label_and_the_meta_columns(nnstudio, tmp_path):
    header = [["weight", "kind", "width", "colour"], ["c", "d", "continuous", "red green"], ["", "class", "meta", ""]]
    (tmp_path / "t.tab").write_text(format_rows([*header, *([row[0], row[3], *row[1:3]] for row in ROWS)], "\t"))
    [description] = nnstudio("describe t.tab --json")
    assert (description["count"], description["classes"]) == (120, ["apple", "pear", "plum"])
    assert description["columns"] == ["weight", "colour"]


def test_aligned_numbers_may_be_followed_by_a_tab_and_a_quoted_name(nnstudio, tmp_path):
    lines = [f'{index}.5   4   {index * 7}.   ?  {1 + index % 2}\t"model {index} deluxe"\n' for index in range(12)]
    (tmp_path / "cars.data").write_text("".join(lines))
    [description] = nnstudio("describe cars.data --json")
    assert (description["label"], description["columns"]) == ("column 5", ["column 1", "column 2", "column 3"])
    assert "“column 6” was left out" in " ".join(description["notes"])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-8"])
@pytest.mark.parametrize("flags", ["", "--encoding gbk"])
def test_a_byte_order_mark_gives_the_encoding(nnstudio, tmp_path, encoding, flags):
    (tmp_path / "t.csv").write_bytes(("\ufeff" + create_text(["café", "thé"])).encode(encoding))
    assert nnstudio(f"describe t.csv {flags} --json")[0]["classes"] == ["café", "thé"]


def test_an_arff_file_may_hold_accents(nnstudio, tmp_path):
    header = "@relation r\n@attribute größe real\n@attribute class {café,thé&#33;}\n@data\n"
    (tmp_path / "t.arff").write_text(header + "1.5,café\n2.5,thé&#33;\n" * 10, "utf-8")
    [description] = nnstudio("describe t.arff --json")
    assert (description["columns"], description["classes"]) == (["größe"], ["café", "thé&#33;"])


@pytest.mark.parametrize(("encoding", "classes"), [("cp1252", ["café", "thé"]), ("gbk", ["咖啡", "绿茶"])])
def test_a_code_page_is_read_with_the_flag_that_the_error_names(nnstudio, tmp_path, encoding, classes):
    (tmp_path / "t.csv").write_bytes(create_text(classes).encode(encoding))
    assert "--encoding" in nnstudio("describe t.csv", error_code="wrong-encoding")
    nnstudio(f"train --data t.csv --encoding {encoding} --epochs 1 --out run")
    assert nnstudio("evaluate --model run t.csv --json")[0]["classes"] == classes
    (tmp_path / "new.csv").write_bytes(create_text(classes).encode(encoding))
    assert len(nnstudio(f"predict --model run new.csv --encoding {encoding} --json")) == 40


@pytest.mark.parametrize("encoding", ["klingon", "zip", "rot13"])
def test_an_unknown_encoding_is_rejected(nnstudio, tmp_path, encoding):
    write_rows(tmp_path / "t.csv", make_fruit_rows())
    assert "is not a text encoding" in nnstudio(f"describe t.csv --encoding {encoding}", status=2)


NEW_ROWS = [HEADER[:3], ROWS[0][:3], ["", "", ""], ROWS[1][:3], ROWS[2][:3]]


@pytest.mark.parametrize(
    ("content", "expected_ids"),
    [
        (format_rows(NEW_ROWS).encode(), [1, 3, 4]),
        (format_rows(NEW_ROWS).replace(",,", "").encode(), [1, 3, 4]),
        (("Title\n\n" + format_rows(NEW_ROWS) + "\n\n").encode(), [1, 3, 4]),
        (encode_workbook(NEW_ROWS), [1, 3, 4]),
        (format_rows([HEADER, *ROWS[:5]], end="\r\r\n").encode(), [1, 2, 3, 4, 5]),
    ],
    ids=["empty cells", "blank line", "title", "workbook", "double-spaced"],
)
def test_an_empty_row_does_not_shift_the_ids_of_predictions(nnstudio, tmp_path, content, expected_ids):
    write_rows(tmp_path / "t.csv", make_fruit_rows())
    nnstudio("train --data t.csv --epochs 1 --out run")
    (tmp_path / "new").write_bytes(content)
    nnstudio("predict --model run new --out answers.csv")
    lines = (tmp_path / "answers.csv").read_text().splitlines()[1:]
    assert [int(line.partition(",")[0]) for line in lines] == expected_ids
