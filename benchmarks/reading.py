"""The accuracy of `predict` on real handwriting:  python -m benchmarks.reading [--model RUN] SET...

A set is a stroke file whose lines have a "label" or a "text", a directory of class directories, or a directory of
images. Those are named INDEX_READING.png, or listed in readings.csv (columns file and reading; / separates lines).
"""

import argparse
import csv
import json
import subprocess
import sys
from pathlib import Path

from benchmarks.common import print_table


def _list_labeled_files(path: Path) -> tuple[list[Path], list[str]]:
    if path.is_file():
        lines = map(json.loads, path.read_text("utf-8").splitlines())
        return [path], [str(line.get("text", line.get("label"))) for line in lines]
    if (path / "readings.csv").exists():
        rows = list(csv.DictReader((path / "readings.csv").read_text("utf-8").splitlines()))
        return [path / row["file"] for row in rows], [row["reading"].replace("/", "\n") for row in rows]
    if files := sorted(path.glob("*_*.png")):
        return files, [file.stem.partition("_")[2] for file in files]
    files = sorted(path.glob("*/*"))
    return files, [file.parent.name for file in files]


def _measure_row(path: Path, model: list[str]) -> list[str]:
    files, labels = _list_labeled_files(path)
    output = subprocess.check_output([sys.executable, "-m", "nnstudio", "predict", "--json", *model, *files])
    predictions = [json.loads(line) for line in output.splitlines()]
    is_correct = [prediction["label"] == label for prediction, label in zip(predictions, labels, strict=True)]
    is_low_confidence = [prediction["doubtful"] for prediction in predictions]
    fractions = (sum(mask) / len(mask) for mask in (is_correct, is_correct[::2], is_low_confidence))
    return [path.name, f"{len(predictions):,}", *(f"{100 * fraction:.2f}" for fraction in fractions)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    model = ["--model", arguments.model] if arguments.model else []
    header = ["Set", "Count", "Wholly right", "Of the odd-numbered lines", "Doubted"]
    print_table(header, (_measure_row(path, model) for path in arguments.sets))
