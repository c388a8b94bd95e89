"""Each speed target beside its peer, in one short run: one round of each case, on fewer images than `peers` uses."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import LOADS, measure_command, print_table
from benchmarks.frameworks import measure_default_scikit_learn
from benchmarks.peers import compare_frameworks
from benchmarks.shapes import compare_shape
from nnstudio.parallel.worker_process import call_in_process

PRESET_TARGETS = {"quick": 5, "convolutional": 3}
LOAD_TARGETS = {"A": 5, "B": 3, "C": 4, "D": 1.1, "E": 1.5, "F": 2, "G": 1.4}
SHAPE_TARGETS = {"64×64 images": 1.1, "No pooling": 1.1}
TRAIN_SIZES = {"A": 20_000, "B": 50_000, "C": 20_000, "D": 15_000, "E": 5000, "F": 16_000, "G": 5120}
MEASURED_EPOCH_COUNT = 3  # the first of the `classic` preset's 30; their median counts


def _format_row(name: str, seconds: float, peer: str, peer_seconds: float, target: float) -> list[str]:
    return [name, f"{seconds:.3f}", f"{peer_seconds:.3f}", peer, f"{peer_seconds / seconds:.2f}×", f"{target}×"]


def _measure_preset_rows() -> Iterator[list[str]]:
    peer_seconds, peer_accuracy = call_in_process(measure_default_scikit_learn)
    for preset, target in PRESET_TARGETS.items():
        with TemporaryDirectory() as directory:
            stdout_path = Path(directory) / "epochs.jsonl"
            seconds = measure_command("train", "--preset", preset, "--json", stdout_path=stdout_path).seconds
            *_, last_epoch, _ = map(json.loads, stdout_path.read_text("utf-8").splitlines())
        name = f"`{preset}`, whole command ({last_epoch['test_accuracy']:.2%})"
        yield _format_row(name, seconds, f"scikit-learn's default fit ({peer_accuracy:.2%})", peer_seconds, target)


def _measure_epoch_rows() -> Iterator[list[str]]:
    for name, target in (LOAD_TARGETS | SHAPE_TARGETS).items():
        if name in LOADS:
            changes = LOADS[name] | {"train_size": str(TRAIN_SIZES[name]), "test_size": str(TRAIN_SIZES[name] // 5)}
            best = compare_frameworks(changes, round_count=1, epoch_limit=MEASURED_EPOCH_COUNT)
        else:
            best = compare_shape(name, round_count=1, size_divisor=2)
        seconds = best.pop("NN Studio").seconds
        peer = min(best, key=best.__getitem__)
        label = "PyTorch, fused Adam" if peer == "fused" else peer
        yield _format_row(f"{name}, one epoch", seconds, label, best[peer].seconds, target)


def main() -> None:
    rows = (row for measure_rows in (_measure_preset_rows, _measure_epoch_rows) for row in measure_rows())
    print_table(["Measure", "NN Studio, seconds", "Peer, seconds", "The fastest peer", "Ratio", "Target"], rows)
