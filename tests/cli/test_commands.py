import os
import subprocess
import sys

import pytest

from nnstudio import __version__
from nnstudio.cli.setting_flags import SETTING_FLAGS
from nnstudio.lessons.course import COURSE_ORDER
from nnstudio.training.settings import Settings
from tests.helpers import (
    COMMAND_LINE,
    LESSON,
)


def test_lessons_and_their_exit_status(nnstudio, tmp_path):
    assert len({line["name"] for line in nnstudio("lesson --json")}) == len(COURSE_ORDER)
    assert {line["holds"] for line in nnstudio("lesson saturated-neuron --json")} == {True}
    (tmp_path / "mine.toml").write_text(LESSON.replace("at-least", "at-most"))
    assert "FAILS  Fast wins." in nnstudio("lesson mine.toml", 1)


@pytest.mark.parametrize(
    ("command", "error_code", "expected_text"),
    [
        ("train --batch-size 0", "invalid-value", "batch-size"),
        ("train --preset quik", "unknown-preset", "Did you mean quick"),
        ("train --data nowhere.csv", "file-access", "nowhere.csv"),
        ("train --out nowhere/run.safetensors", "missing-file", "directory does not exist"),
        ("train --speed 3", "invalid-argument", "--speed"),
        ("sweep --vary cost", "invalid-argument", "NAME=V1"),
        ("lesson luck", "unknown-lesson", "luck"),
        ("predict --model nothing.safetensors a.png", "file-access", "nothing.safetensors"),
        ("predict --encoding rot-99 a.csv", "invalid-value", "rot-99"),
        ("trian", "invalid-argument", "trian"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(nnstudio, command, error_code, expected_text):
    [line] = nnstudio(command, error_code=error_code).splitlines()
    assert expected_text in line


def test_every_setting_has_a_flag():
    assert sorted(SETTING_FLAGS.values()) == sorted(Settings.model_fields)


def test_commands_do_not_import_qt():
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "nnstudio", "--version"], capture_output=True, text=True
    )
    assert __version__ in process.stdout
    assert "nnstudio.cli.parser" in process.stderr
    assert "PySide6" not in process.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a display")
def test_missing_display_error_suggests_a_command():
    environment = {
        key: value for key, value in os.environ.items() if key not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    }
    process = subprocess.run(COMMAND_LINE, env=environment, capture_output=True, text=True)
    assert (process.returncode, "nnstudio train" in process.stderr) == (2, True)


def test_piped_output_is_utf_8_under_any_code_page():
    output = subprocess.check_output([*COMMAND_LINE, "lesson", "1"], env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "η = 0.15" in output.decode("utf-8")
