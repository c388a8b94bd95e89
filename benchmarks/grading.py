"""Grading a Moodle zip of `quick` runs on MNIST:  python -m benchmarks.grading [HAND_IN_COUNT...]"""

import csv
import os
import sys
from collections import deque
from collections.abc import Sequence
from copy import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from benchmarks.common import measure_command, print_table
from nnstudio.data.dataset import load_mnist
from nnstudio.grading.hand_in import HandIn, collect_answers, render_hand_in
from nnstudio.grading.hand_in_format import encode_hand_in
from nnstudio.grading.payload import embed_blocks
from nnstudio.lessons.schema import Lesson, load_lesson
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import load_preset
from nnstudio.training.run import Run
from nnstudio.training.run_training import train_run

DEFAULT_COUNTS = (60, 600)
ASSIGNMENT = """
title = "Digits"
preset = "quick"
goals = [
    {text = "At least 95%.", figure = "test-accuracy", at-least = 95, may-change = ["hidden"]},
    {text = "Work out one step.", by-hand = ["output", "loss"]},
    {text = "What did you find?", written = true},
]
"""


def _create_hand_in(lesson: Lesson, run: Run, index: int) -> HandIn:
    """Return a hand-in whose weights and creation time differ from those of every other `index`."""
    assert run.parameters is not None
    noise = np.random.default_rng(index).normal(0, 1e-4, run.parameters.shape).astype(np.float32)
    run = replace(run, parameters=run.parameters + noise, created=run.created + timedelta(seconds=index))
    typed_values = {1: {"output": "0.5", "loss": "0.1"}}
    return HandIn(student_id=f"s{index}", lesson=lesson, runs=[run], typed_values=typed_values, answers={2: "Width."})


def _write_zip(path: Path, lesson: Lesson, run: Run, hand_in_count: int) -> None:
    """All hand-ins share one readable report, since rendering it takes longer than grading."""
    first = render_hand_in(_create_hand_in(lesson, run, 0))
    report = first[: first.index(b"<div data-nnstudio=")] + b"</body></html>"
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for index in range(hand_in_count):
            hand_in = _create_hand_in(lesson, run, index)
            content = embed_blocks(report, encode_hand_in(collect_answers(hand_in), hand_in.runs))
            archive.writestr(f"Student_{index}_assignsubmission_file_/hand-in.html", content)


def _measure_row(directory: Path, run: Run, hand_in_count: int) -> list[str]:
    lesson_path, zip_path, output_path = directory / "digits.toml", directory / "class.zip", directory / "grades.csv"
    lesson_path.write_text(ASSIGNMENT)
    _write_zip(zip_path, load_lesson(str(lesson_path)), run, hand_in_count)
    start = os.times()
    usage = measure_command("grade", lesson_path, zip_path, "--out", output_path, "--force")
    end = os.times()
    with output_path.open(encoding="utf-8-sig", newline="") as file:
        met_count = sum(row[4] == "1" for row in csv.reader(file))  # the column of the first goal
    assert met_count == hand_in_count, f"only {met_count} of {hand_in_count} runs met the goal"
    cpu_seconds = end.children_user + end.children_system - start.children_user - start.children_system
    sizes = [f"{hand_in_count:,}", f"{zip_path.stat().st_size / 1e6:.0f}"]
    return [*sizes, f"{usage.seconds:.1f}", f"{cpu_seconds:.1f}", f"{usage.megabytes:.0f}"]


def main(hand_in_counts: Sequence[int] = DEFAULT_COUNTS) -> None:
    [run] = plan_training(load_mnist(), load_preset("quick"), {}).runs
    run = deque(train_run(run, load_mnist(), TrainingControl()), 1)[0]
    with TemporaryDirectory() as directory:
        os.environ["NNSTUDIO_HOME"] = directory
        header = ["Hand-ins", "Zip (MB)", "Seconds", "CPU seconds", "Peak memory (MB)"]
        print_table(header, (_measure_row(Path(directory), run, count) for count in hand_in_counts))


if __name__ == "__main__":
    if not all(argument.isdecimal() for argument in sys.argv[1:]):
        sys.exit(__doc__)
    main([int(argument) for argument in sys.argv[1:]] or DEFAULT_COUNTS)
