"""The gradebook, and the filling of a teacher's sheet. Expected sheets are written out byte for byte."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnstudio.grading.grade import Grade
from nnstudio.grading.gradebook import encode_gradebook
from nnstudio.grading.roster import MAX_ROSTER_BYTES, fill_roster
from nnstudio.grading.roster_sheet import parse_rows
from nnstudio.lessons.goals.result import GoalResult
from nnstudio.lessons.schema import Lesson
from tests.helpers import encode_workbook, raises_input_error

GOALS = [{"text": "One step", "points": 5, "by-hand": ["loss"]}, {"text": "Why?", "points": 2, "written": True}]
LESSON = Lesson.model_validate({"name": "circle", "title": "Circle", "goals": GOALS})
UNMARKED = GoalResult(0, 2, "unmarked")

# Each «» is a cell to fill, with its text before and after.
SHEETS = {
    "moodle-export": (
        '"First name","Last name","ID number","Email address","Assignment: Circle (Real)",'
        '"Assignment: Circle (Percentage)","Last downloaded from this course"\n'
        "Zoë,Müller,007,z@example.org,«-→4.5»,-,1799560000\n"
        '"Li, ""Jo""",王,,Li@Example.org,«1.00→3»,"14.29 %",1799560000\n'
        "=Cy,-Dash,009,c@example.org,-,-,1799560000\n"
    ),
    "moodle-worksheet": (
        '\ufeffIdentifier,"Full name","ID number","Email address",Status,Grade,"Maximum Grade","Feedback comments"\r\n'
        '"Participant 51",Zoë,007,z@example.org,Submitted,«→"4,5"»,"7,00","two\nlines"\r\n'
        '"Participant 52",Li,,li@example.org,Submitted,«""→"3"»,"7,00",\r\n'
        '"Participant 53",=Cy,009,c@example.org,"No submission",,"7,00",'
    ),
    "canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Circle 2 (12344),Circle (12345),Current Score\n"
        ",,,,,Manual Posting,Manual Posting,\n"
        "    Points Possible,,,,,10.00,7.00,(read only)\n"
        '"Müller, Zoë",901,007,zm,A,8.00,«→4.5»,80.00\n'
        '"Li, Jo",902,,li@example.org,A,,«→3»,\n'
        "=Cy,903,009,cy,A,,EX,\n"
    ),
    "title-rows-and-dropped-zeros": (
        "sep=;\rEmail;teacher@example.org\r\rName; Student ID ;E-mail;Quiz;circle\r"
        "Zoë; 7 ;;1,5;«→4,5»\rLi;;li@example.org«→;;3»\r=Cy;9;;-2;=D7*2\r\r"
    ),
    "new-column": (
        'Class list\n\n"ID"\t"Name"«→\t"Circle"»\n"\'007"\t"Zoë"«→\t"4.5"»\n'
        'li@example.org\tLi«→\t3»\n"009"\t"=Cy"«→\t""»\n\n'
    ),
}


def create_grade(student_id, score=4.5, written_result=None, **fields):
    results = [
        GoalResult(score, 5, "partly-met", reason="A value is wrong."),
        written_result or GoalResult(0, 2, "met"),
    ]
    return Grade(**{"file": f"{student_id}.html", "student_id": student_id, "results": results} | fields)


def select_version(template, index):
    parts = template.replace("»", "«").split("«")
    return "".join(part.split("→")[index] if position % 2 else part for position, part in enumerate(parts))


@pytest.fixture
def fill(tmp_path):
    def fill_sheet(content, *grades, column=None):
        (path := tmp_path / "sheet.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return fill_roster(path, LESSON, grades, column)

    return fill_sheet


def test_the_gradebook_keeps_text_as_text_and_leaves_unknown_scores_empty():
    grades = [
        create_grade("007", 10 / 3, UNMARKED, student="Zoë 王"),
        create_grade("=1+1", 0, student='@x,"y"\r\n', problems=["-It is a copy."]),
        create_grade("", 0, file="caf\udce9.html", is_graded=False, problems=["It is damaged."]),
    ]
    content = encode_gradebook(LESSON, grades)
    header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert content.startswith(b"\xef\xbb\xbfStudent ID,")
    assert header[4:9] == ["Goal 1 (5 points): One step", "Goal 2 (2 points): Why?", "Score", "Max score", "Problems"]
    incomplete, reason = "The score is incomplete, with 1 written answer unmarked.", "Goal 1: A value is wrong."
    assert rows == [
        ["007", "Zoë 王", "", "007.html", "3.33", "", "3.33", "7", incomplete, reason],
        ["'=1+1", '\'@x,"y"\r\n', "", "'=1+1.html", "0", "0", "0", "7", "'-It is a copy.", reason],
        ["", "", "", "caf?.html", "", "", "", "7", "It is damaged.", ""],
    ]


@pytest.mark.parametrize("name", SHEETS)
def test_only_the_matched_cells_change_and_filling_again_changes_nothing(fill, name):
    grades = create_grade(" 007 "), create_grade("LI@example.org", 3), create_grade("404")
    result = fill(select_version(SHEETS[name], 0), *grades)
    assert result.content == select_version(SHEETS[name], 1).encode()
    assert result.filled_count == 2 and ["=Cy" in line for line in result.unmatched_students] == [True]
    assert result.unmatched_hand_ins == ["404.html (ID 404): no row has this ID or email address."]
    assert ["1.00 was replaced with 3" in line for line in result.warnings] == [True] * (name == "moodle-export")
    repeated = fill(result.content, *grades)
    assert repeated.content == result.content and not repeated.warnings


@pytest.mark.parametrize(
    ("grades", "reason"),
    [
        ([create_grade("ab"), create_grade("AB ")], "2 hand-ins have this ID"),
        ([create_grade("ab"), create_grade("a@example.org")], "2 hand-ins match row 2"),
        ([create_grade("ab", email="b@example.org")], "it matches rows 2 and 3"),
        ([create_grade("0012")], "it matches rows 3 and 4"),
        ([create_grade("05"), create_grade("005")], "2 hand-ins match row 5"),
        ([create_grade("ab", 0, is_graded=False, problems=["It is for another assignment."])], "another assignment"),
        ([create_grade("")], "no row has this ID"),
        ([create_grade("6")], "row 6 has more cells than the header"),
    ],
)
def test_an_uncertain_match_fills_nothing_and_is_listed(fill, grades, reason):
    sheet = "ID,Email,Grade\nab,a@example.org,\n12,b@example.org,\n012,,\n5,,\n6,x,y,z\n"
    result = fill(sheet, *grades)
    assert result.content == sheet.encode() and len(result.unmatched_students) == 5
    assert [reason in line for line in result.unmatched_hand_ins] == [True] * len(grades)


def test_ids_that_differ_in_leading_zeros_match_exactly(fill):
    result = fill("ID,Grade\n12,\n012,\n", create_grade("012", 1), create_grade("12", 0))
    assert result.content == b"ID,Grade\n12,0\n012,1\n"


@pytest.mark.parametrize(("name", "platform_id"), [("moodle-worksheet", "52"), ("canvas", "902")])
def test_the_id_in_the_file_name_finds_the_uploader_and_exposes_a_borrowed_id(fill, name, platform_id):
    sheet = select_version(SHEETS[name], 0)
    attachment = create_grade("", 0, is_graded=False, platform_id=platform_id)
    result = fill(sheet, create_grade("007"), create_grade("absent", 3, platform_id=platform_id), attachment)
    assert result.content == select_version(SHEETS[name], 1).encode()
    assert fill(sheet, create_grade("007", platform_id=platform_id)).content == sheet.encode()
    assert not fill(f"ID\n{platform_id}\n", create_grade("absent", platform_id=platform_id)).filled_count


def test_the_summary_reports_incomplete_scores_and_another_maximum(fill):
    grades = create_grade("1", 2, UNMARKED), create_grade("\x1b[2J\n")
    assert fill("ID,Grade,Maximum Grade\n1,,100.00\n2,,100.00\n", *grades).format_summary().splitlines() == [
        "Filled 1 score in the column “Grade”.",
        "The sheet's maximum is 100, but the assignment's is 7. "
        "The scores are not scaled, so set the same maximum in both.",
        "Students whose cell was left as it was (1):",
        "  Row 3: 2",
        "Hand-ins that filled no cell (1):",
        "   [2J .html (ID  [2J ): no row has this ID or email address.",
        "Incomplete scores (1):",
        "  Row 2: 1. The score is incomplete, with 1 written answer unmarked.",
    ]


@pytest.mark.parametrize(
    ("column", "expected"),
    [(None, "\n1,,4.5,\n"), ("week 1", "\n1,,,4.5\n"), ("=A, B", ',"\'=A, B"\n1,,,,4.5\n')],
)
def test_a_named_column_takes_precedence_over_the_title_and_the_title_over_grade(fill, column, expected):
    header = "ID,Grade,Circle,Week 1 (77)"
    assert fill(f"{header}\n1,,,\n", create_grade("1"), column=column).content == f"{header}{expected}".encode()


@pytest.mark.parametrize(
    ("content", "column", "code", "expected"),
    [
        ("ID,Name\n1,Zoë\n".encode("cp1252"), None, "not-utf-8", "UTF-8"),
        ("ID,Name\n".encode("utf-16"), None, "not-utf-8", "UTF-8"),
        (encode_workbook([["ID"], [1]]), None, "invalid-csv", "CSV"),
        (b" " * (MAX_ROSTER_BYTES + 1), None, "size-limit", "5 MB"),
        ("", None, "no-id-column", "ID number"),
        ("Name,Grade\nZoë,\n", None, "no-id-column", "Email address"),
        ('ID,Name,Grade\n1,"Zoë,\n2,"Li",\n', None, "invalid-csv", "row 2"),
        ("ID,Circle (1),Circle (2)\n", None, "ambiguous-column", "“Circle (1)” and “Circle (2)”"),
        ("ID,Name\n", "id", "invalid-column", "“ID”"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_an_unusable_sheet_is_rejected_with_its_cause(fill, content, column, code, expected):
    with raises_input_error(code, "sheet.csv", expected):
        fill(content, column=column)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.text('a,;" \r\n'), st.lists(st.lists(st.text('a,"\r\n '), min_size=2, max_size=4), max_size=4))
def test_parsing_loses_nothing_and_agrees_with_the_csv_module(text, table):
    assert "".join(row.format_line() for row in parse_rows(text, ",")) == text
    csv.writer(stream := io.StringIO()).writerows(table)
    rows = list(parse_rows(stream.getvalue(), ","))[:-1]  # the last row is the empty text after the last line ending
    assert [row.values for row in rows] == [[cell.strip() for cell in row] for row in table]
