"""The grade command, from hand-ins of trained networks to the gradebook."""

import csv
import shutil
from collections import deque
from copy import replace
from datetime import timedelta
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest

from nnstudio.data.dataset import load_dataset
from nnstudio.errors import InputError
from nnstudio.grading import grader
from nnstudio.grading.grader import grade_hand_ins, load_hand_in
from nnstudio.grading.hand_in import HandIn, render_hand_in
from nnstudio.grading.marks import MarkStore
from nnstudio.lessons.goals.exercises import create_exercise
from nnstudio.lessons.schema import load_lesson
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import load_preset
from nnstudio.training.run_training import train_run

ASSIGNMENT_PATH = Path(__file__).parent / "hand_in_version_1" / "assignment.toml"
LESSON = load_lesson(str(ASSIGNMENT_PATH))  # 2 points for a figure, 3 by hand, and 2 for a written answer

# By file: the student ID, the score, and a part of each problem.
EXPECTED = {
    "correct.html": ("s1", 5, []),
    "wrong.html": ("s2", 1.5, []),
    "edited.html": ("s3", 0, ["states a test accuracy of 100"]),
    "eased.html": ("s4", 0, ["earns nothing. The run was trained on points with noise 0"]),
    "original.html": ("s5", 2, ["copied run file with “s6”: identical weights"]),
    "copy.html": ("s6", 2, ["copied run file with “s5”: identical weights"]),
    "first.html": ("s7", 0, ["“s7” is repeated"]),
    "second.html": ("S7", 0, ["“S7” is repeated"]),
    "other.html": ("s8", 0, ["wrong assignment, “Spirals”"]),
    "truncated.html": ("s9", 3, ["cannot be graded: its data is damaged"]),
    "empty.html": ("", 0, ["not a hand-in"]),
    "report.pdf": ("", 0, ["not a hand-in"]),
}


def train_on_points(source=LESSON.source, **changes):
    dataset = load_dataset(source)
    [run] = plan_training(dataset, load_preset("points"), {"hidden": "6", "epochs": "15"} | changes).runs
    return deque(train_run(run, dataset, TrainingControl()), 1)[0]


def render(student_id, *runs, **fields):
    return render_hand_in(HandIn(student_id=student_id, runs=runs, lesson=LESSON, **fields))


def solve_by_hand(student_id):
    quantities = create_exercise(LESSON.goals[1], LESSON, student_id).quantities
    return {name: f"{quantities[name].value:.4f}" for name in ("output", "loss")}


def create_zip(files):
    with ZipFile(content := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


@pytest.fixture(scope="module")
def good_run():
    return train_on_points()


@pytest.fixture(scope="module")
def hand_ins(good_run):
    weak_run = train_on_points(hidden="1", epochs="2")
    edited_run = train_on_points(hidden="1", epochs="1")
    edited_run = replace(edited_run, metrics=dict.fromkeys(edited_run.metrics, 1.0))
    eased_run = train_on_points(LESSON.source.model_copy(update={"noise": 0}))
    shared_run = train_on_points(seed="7")
    truncated = render("s9", good_run, typed_values={1: solve_by_hand("s9")})
    return {
        "correct.html": render("s1", good_run, typed_values={1: solve_by_hand("s1")}, answers={2: "It is linear."}),
        "wrong.html": render("s2", weak_run, typed_values={1: solve_by_hand("s2") | {"loss": "9"}}),
        "edited.html": render("s3", edited_run, student="=1+1\x1b[2J"),
        "eased.html": render("s4", eased_run),
        "original.html": render("s5", shared_run),
        "copy.html": render("s6", replace(shared_run, name="mine"), typed_values={1: solve_by_hand("s5")}),
        "first.html": render("s7"),
        "second.html": render("S7"),
        "other.html": render("s8", good_run, title="Spirals", digest="0" * 32),
        "truncated.html": truncated[:-500],
        "empty.html": b"",
        "report.pdf": b"%PDF-1.7\n\xff\xfe",
    }


@pytest.fixture(autouse=True)
def copy_assignment(tmp_path):
    shutil.copy(ASSIGNMENT_PATH, tmp_path / "circle.toml")


@pytest.mark.parametrize(
    ("source", "pattern"),
    [
        ("class", "group {index}/{name}"),
        ("moodle.zip", "Zoë Müller_{index}_assignsubmission_file_/{name}"),
        ("flat.zip", "Zoë Müller_{index}_assignsubmission_file_{name}"),
        ("canvas.zip", "mullerzoe_LATE_{index}_456_{name}"),
    ],
)
def test_every_kind_of_hand_in_gets_its_score_and_its_problems(source, pattern, hand_ins, nnstudio, tmp_path):
    paths = {name: pattern.format(index=index, name=name) for index, name in enumerate(hand_ins)}
    files = {paths[name]: content for name, content in hand_ins.items() if name != "correct.html"}
    files[own_zip := paths["correct.html"].replace(".html", ".zip")] = create_zip({"a.html": hand_ins["correct.html"]})
    paths["correct.html"] = f"{own_zip}/a.html"
    files |= {".DS_Store": b"x", "__MACOSX/._a.html": b"x"}
    if source == "class":
        write_files(tmp_path / source, files)
    else:
        (tmp_path / source).write_bytes(create_zip(files))

    records = nnstudio(f"grade circle.toml {source} --json")
    assert sorted(record["file"] for record in records) == sorted(paths.values())
    for name, (student_id, score, problems) in EXPECTED.items():
        [record] = [record for record in records if record["file"] == paths[name]]
        assert (record["student_id"], record["score"], record["max_score"]) == (student_id, score, 7), record
        assert len(record["problems"]) == len(problems), record
        assert all(part in problem for part, problem in zip(problems, record["problems"], strict=True)), record
        assert record["graded"] == (name not in ("other.html", "empty.html", "report.pdf"))
    assert load_hand_in(tmp_path / source, paths["correct.html"]).student_id == "s1"
    with pytest.raises(InputError, match="no longer has"):
        load_hand_in(tmp_path / source, "../circle.toml")


def test_the_table_and_the_gradebook_keep_text_inert_and_include_stored_marks(hand_ins, nnstudio, tmp_path):
    write_files(tmp_path / "class", hand_ins)
    command = "grade circle.toml class --out class/out.csv"
    printed = nnstudio(command)
    assert ["s1", "2", "3", "unmarked", "5", "0"] in [line.split() for line in printed.splitlines()]
    assert "Graded 9 of 12 files." in printed and "1 written answer." in printed and "\x1b" not in printed

    [grade] = grade_hand_ins(LESSON, tmp_path / "class" / "correct.html")
    MarkStore(LESSON).set_mark(grade, 2, 1.5)
    printed = nnstudio(f"{command} --force")
    assert "Graded 9 of 12 files." in printed and "nmarked" not in printed
    with (tmp_path / "class" / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["File"]: row for row in csv.DictReader(file)}
    scores = [rows[name]["Score"] for name in ("correct.html", "eased.html", "other.html", "report.pdf")]
    assert scores == ["6.5", "0", "", ""]
    assert rows["edited.html"]["Name"].startswith("'=")


def test_the_roster_is_filled_and_unmatched_students_are_listed(hand_ins, nnstudio, tmp_path):
    write_files(tmp_path / "class", hand_ins)
    sheet = "Name,ID,Week 1\r\nAda,S1,{}\r\nBo,s4,{}\r\nCy,s8,\r\nDi,s99,\r\n"
    (path := tmp_path / "sheet.csv").write_bytes(sheet.format("", "").encode())
    command = "grade circle.toml class --roster sheet.csv --column 'Week 1'"
    assert "--out" in nnstudio(command, error_code="file-exists")
    printed = nnstudio(f"{command} --out filled.csv")
    assert "Cy, s8" in printed and "Di, s99" in printed
    assert (tmp_path / "filled.csv").read_bytes() == sheet.format(5, 0).encode()
    assert path.read_bytes() == sheet.format("", "").encode()
    assert len(nnstudio(f"{command} --force --json")) == len(hand_ins)
    assert path.read_bytes() == sheet.format(5, 0).encode()


def test_a_shared_default_seed_is_told_from_a_copy(good_run, nnstudio, tmp_path):
    def redate(run, days, **changes):
        return replace(run, created=run.created + timedelta(days), **changes)

    retrained = train_on_points()
    assert np.array_equal(retrained.parameters, good_run.parameters)
    runs = {
        "a": good_run,
        "b": retrained,
        "c": redate(good_run, 1, settings=good_run.settings.with_changes({"seed": 99})),
        "d": redate(good_run, 2, parameters=good_run.parameters * np.float32(1.001)),
        "e": redate(good_run, 2, parameters=good_run.parameters * np.float32(1.002)),
    }
    write_files(tmp_path / "class", {f"{name}.html": render(name, run) for name, run in runs.items()})
    [a], [b], [c], [d], [e] = (record["problems"] for record in nnstudio("grade circle.toml class --json"))
    assert "same weights as “b”. That is expected" in a and "same weights as “a”. That is expected" in b
    assert "identical to those of “a”, “b”, and no default seed explains it" in c
    assert "copied run file with “e”: an identical creation time" in d and "copied run file with “d”" in e


def test_an_amended_assignment_is_graded_by_its_current_goals(hand_ins, nnstudio, tmp_path):
    write_files(tmp_path / "class", {"a.html": hand_ins["correct.html"]})
    (tmp_path / "circle.toml").write_text(ASSIGNMENT_PATH.read_text().replace("parameters = 40", "parameters = 10"))
    [record] = nnstudio("grade circle.toml class --json")
    assert record["score"] == 3
    assert "another version" in record["problems"][0] and "the limit is 10" in record["problems"][1]


def test_an_unexpected_error_in_one_file_does_not_stop_the_rest(hand_ins, monkeypatch, nnstudio, tmp_path):
    write_files(tmp_path / "class", {"a.html": b"", "b.html": hand_ins["correct.html"]})
    parse_hand_in = grader.parse_hand_in
    monkeypatch.setattr(grader, "parse_hand_in", lambda content: parse_hand_in(content) if content else 1 / 0)
    first, second = nnstudio("grade circle.toml class --json")
    assert "ZeroDivisionError" in first["problems"][0] and second["score"] == 5


def test_a_mark_follows_the_student_and_the_answer(hand_ins, tmp_path):
    write_files(tmp_path / "class", {"a.html": hand_ins["correct.html"]})
    [grade] = grade_hand_ins(LESSON, tmp_path / "class")
    other_grade, store, other_store = replace(grade, student_id="s2"), MarkStore(LESSON), MarkStore(LESSON)
    assert store.set_mark(grade, 2, 1).score == 6
    assert other_store.set_mark(other_grade, 2, 0).results[2].state == "not-met"

    store = MarkStore(LESSON)
    assert store.get_mark(replace(grade, student_id=" S1", file="b.html"), 2) == 1
    assert store.get_mark(other_grade, 2) == 0
    assert store.get_mark(replace(grade, answers={2: "Another answer."}), 2) is None
    assert MarkStore(replace(LESSON, title="Another")).get_mark(grade, 2) is None
    doubled = replace(LESSON, goals=[*LESSON.goals[:2], replace(LESSON.goals[2], points=4)])
    assert MarkStore(doubled).get_mark(grade, 2) == 2
    for points in (-1, 2.5, float("nan")):
        with pytest.raises(InputError, match="from 0 to 2"):
            store.set_mark(grade, 2, points)
    assert store.set_mark(store.apply_marks(grade), 2, None) == grade


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("circle.toml missing --out old.csv", "file-exists"),  # before the hand-ins are read
        ("circle.toml missing --roster old.csv --out new.csv", "no-id-column"),
        ("circle.toml missing --out circle.toml --force", "invalid-argument"),
        ("circle.toml missing --column Grade", "invalid-argument"),
        ("circle.toml missing --out new.csv", "file-access"),
        ("circle.toml empty --out new.csv", "no-hand-ins"),
        ("circle.toml damaged.zip --out new.csv", "corrupt-file"),
        ("A empty --out new.csv", "no-assignment"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(arguments, code, nnstudio, tmp_path):
    write_files(tmp_path, {"old.csv": b"mine", "damaged.zip": b"PK\3\4", "empty/.DS_Store": b""})
    nnstudio(f"grade {arguments}", error_code=code)
    assert (tmp_path / "old.csv").read_bytes() == b"mine" and not (tmp_path / "new.csv").exists()
