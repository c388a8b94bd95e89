"""The submit command."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nnstudio.grading.hand_in import parse_hand_in
from nnstudio.lessons.goals.exercises import create_exercise
from nnstudio.lessons.schema import load_lesson
from nnstudio.storage.run_file import load_run

ASSIGNMENT_PATH = Path(__file__).parents[1] / "grading" / "hand_in_version_1" / "assignment.toml"
SUBMIT = "submit circle.toml --student-id S1 --out out.html"


@pytest.fixture(autouse=True)
def assignment(tmp_path):
    return load_lesson(str(shutil.copy(ASSIGNMENT_PATH, tmp_path / "circle.toml")))


def test_runs_and_answers_are_handed_in_and_each_goal_is_reported(nnstudio, assignment, tmp_path):
    for name, flags in {
        "good": "--hidden 6",
        "weak": "--hidden 1",
        "large": "--hidden 20",
        "eased": "--noise 0",
    }.items():
        nnstudio(f"train --data points:circle --preset points --epochs 40 {flags} --out {name}.safetensors")
    output = create_exercise(assignment.goals[1], assignment, "S1").quantities["output"].value
    printed = nnstudio(
        "submit circle.toml weak.safetensors good.safetensors large.safetensors eased.safetensors --student-id S1 "
        f"--out out.html --name Zoë --notes Hello --answer '3=a = b' --answer 2.output={output:.4f} --answer 2.loss=-1"
    )
    assert "1. At least 90% with at most 40 parameters. (2 points)\n   ✓ Met." in printed
    assert "on validation data, by the run “good”." in printed and "the run “good” " not in printed
    assert "Partly met. 1 of 2 values correct. Wrong: loss." in printed and "   Answered." in printed
    assert "“weak” meets no goal on validation data. Accuracy is" in printed
    assert "“large” will earn nothing. The run has 102 parameters; the limit is 40." in printed
    assert "“eased” will earn nothing. The run was trained on points with noise 0" in printed

    hand_in = parse_hand_in((tmp_path / "out.html").read_bytes())
    assert (hand_in.student_id, hand_in.student, hand_in.notes) == ("S1", "Zoë", "Hello")
    assert hand_in.answers == {2: "a = b"} and hand_in.typed_values == {1: {"output": f"{output:.4f}", "loss": "-1"}}
    assert [run.name for run in hand_in.runs] == ["weak", "good", "large", "eased"]
    assert (hand_in.runs[1].parameters == load_run(tmp_path / "good.safetensors").parameters).all()


def test_an_existing_file_is_replaced_only_with_force(nnstudio, tmp_path):
    (path := tmp_path / "out.html").write_text("mine")
    nnstudio(SUBMIT, error_code="file-exists")
    assert path.read_text() == "mine"
    assert nnstudio(f"{SUBMIT} --force").count("Not attempted.") == 3
    assert parse_hand_in(path.read_bytes()).runs == []


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("submit circle.toml --out out.html", "invalid-argument", "--student-id"),
        ("submit circle.toml --student-id ' ' --out out.html", "missing-student-id", "student ID"),
        ("submit circle.toml --student-id S1 --out circle.toml --force", "invalid-argument", "must end in .html"),
        ("submit A --student-id S1 --out out.html", "no-assignment", "nnstudio export"),
        (f"{SUBMIT} --answer 1=x", "invalid-argument", "Choose from: 2.output, 2.loss, 3."),
        (f"{SUBMIT} --answer 2.outptu=1", "invalid-argument", "Did you mean 2.output?"),
        (f"{SUBMIT} --answer because", "invalid-argument", "GOAL=TEXT"),
        (f"{SUBMIT} --answer 3=a --answer 3=b", "invalid-argument", "given twice"),
        (f"{SUBMIT} missing.safetensors", "file-access", "missing.safetensors"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(command, code, message, nnstudio, tmp_path):
    assert message in nnstudio(command, error_code=code)
    assert not (tmp_path / "out.html").exists()


def test_the_command_does_not_import_qt(tmp_path):
    script = "import sys; sys.modules['PySide6'] = None; from nnstudio.__main__ import main; sys.exit(main())"
    subprocess.run([sys.executable, "-c", script, *SUBMIT.split()], cwd=tmp_path, check=True, capture_output=True)
    assert parse_hand_in((tmp_path / "out.html").read_bytes()).student_id == "S1"
