"""Text through describe, train, evaluate, generate, sweep and export."""

from pathlib import Path

import numpy as np
import pytest

from nnstudio.storage.run_file import load_run

WORDS = ["the", "river", "ran", "past", "an", "old", "mill", "and", "<b>", "saw", "it", "turn"]
SMALL = "--hidden embed8,transformer2 --context 8 --epochs 2 --out run.safetensors"


def generate_lines(seed, line_count):
    rng = np.random.default_rng(seed)
    return "".join(" ".join(rng.choice(WORDS, rng.integers(10, 18))) + ".\n" for _ in range(line_count))


def test_text_is_described_trained_scored_and_continued(nnstudio):
    Path("book.txt").write_text(text := generate_lines(0, 60))
    description = nnstudio("describe book.txt --json")[0]
    assert (description["kind"], description["task"], description["count"]) == ("text", "next-token", len(text))
    assert "↵ ␣ . < > a b" in nnstudio("describe book.txt")

    assert "Counting pairs" in nnstudio(f"train --data book.txt {SMALL}")
    run = load_run(Path("run.safetensors"))
    scores = nnstudio("evaluate --model run.safetensors book.txt --json")[0]
    assert (run.family, scores["part"]) == ("transformer", "test")
    assert scores["loss"] == pytest.approx(run.metrics["test_loss"], rel=1e-5)

    command = "generate --model run.safetensors --prompt -the --length 30 --seed 3"
    assert nnstudio(command) == nnstudio(command) != nnstudio(f"{command} --seed 4")
    assert nnstudio(command).startswith("-the")
    assert len(nnstudio(f"{command} --json")[0]["text"]) == 30
    nnstudio(f"{command} --temperature -1", status=2, error_code="invalid-value")
    nnstudio("predict --model run.safetensors book.txt", status=2, error_code="wrong-task")

    nnstudio("export run.safetensors report.html")
    assert f"Loss {run.metrics['validation_loss']:.4g}" in Path("report.html").read_text()
    assert "river" not in Path("report.html").read_text()


def test_evaluate_leaves_out_the_lines_that_were_trained_on(nnstudio):
    Path("book.txt").write_text(generate_lines(0, 60))
    nnstudio(f"train --data book.txt {SMALL}")
    Path("book.txt").unlink()
    Path("new.txt").write_text(new_lines := generate_lines(1, 10))
    Path("mixed.txt").write_text((seen_lines := generate_lines(0, 5)) + new_lines)
    new, mixed = (nnstudio(f"evaluate --model run.safetensors {name}.txt --json")[0] for name in ("new", "mixed"))
    assert (new["seen_count"], mixed["seen_count"], mixed["loss"]) == (0, len(seen_lines), new["loss"])


def test_built_in_list_is_scored_on_its_test_items_and_swept_by_loss(nnstudio):
    nnstudio("train --data text:names --preset bigram --epochs 1 --out run.safetensors")
    scores = nnstudio("evaluate --model run.safetensors text:names --json")[0]
    assert scores["loss"] == pytest.approx(load_run(Path("run.safetensors")).metrics["test_loss"], rel=1e-5)
    sweep = "sweep --data text:names --preset bigram --epochs 1 --vary learning-rate=0.1 --seeds 1 --processes 1"
    assert f"Loss {scores['loss']:.4g}" in nnstudio(sweep)


def test_generate_prints_no_control_character(nnstudio):
    Path("log.txt").write_text(generate_lines(0, 20).replace(" ", " \x1b"))
    nnstudio("train --data log.txt --preset bigram --epochs 3 --out run.safetensors")
    output = nnstudio("generate --model run.safetensors --seed 0")
    assert "U+001B" in output
    assert "\x1b" not in output


def test_generate_refuses_a_classifier(nnstudio):
    nnstudio("train --data points:xor --preset points --epochs 1 --out run.safetensors")
    nnstudio("generate --model run.safetensors", status=2, error_code="wrong-task")
