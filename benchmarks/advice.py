"""Train deliberately broken runs, follow each one's advice, and count how often that helps.

python -m benchmarks.advice development|held-out [SEED_COUNT]

The rules in nnstudio/analysis/advice.py are tuned on the development cases only.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.advice import Cause
from nnstudio.analysis.diagnosis import diagnose_run, get_held_out_split
from nnstudio.data.dataset import Dataset, DataSource, load_dataset
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import load_preset
from nnstudio.training.run import Run
from nnstudio.training.run_training import train_run

MIN_ACCURACY_GAIN, MIN_LOSS_DECREASE = 0.02, 0.1
HIGH, LOW, DEEP = (Cause.RATE_TOO_HIGH,), (Cause.RATE_TOO_LOW,), (Cause.VANISHING_GRADIENTS,)
SMALL, OVERFIT, USELESS = (Cause.TOO_SMALL, Cause.LINEAR_MODEL), (Cause.OVERFITTING,), (Cause.UNINFORMATIVE_INPUTS,)
MNIST = "train_size=1000 validation_size=500 test_size=100 pen_styles=0 epochs=8"


class Case(NamedTuple):
    true_causes: tuple[Cause, ...]
    data_name: str  # "mnist", built-in points, or "table:ROWS:COLUMNS:CLASSES:SIGNAL"
    preset: str
    changes: str


CASES = {
    "development": [
        Case(HIGH, "mnist", "quick", f"{MNIST} hidden=64 batch_size=50 learning_rate=0.5"),
        Case(HIGH, "mnist", "classic", f"{MNIST} learning_rate=30"),
        Case(HIGH, "points:moons", "points", "epochs=30 learning_rate=5"),
        Case(LOW, "mnist", "classic", f"{MNIST} learning_rate=0.001"),
        Case(LOW, "points:circle", "points", "epochs=30 learning_rate=0.00002"),
        Case(SMALL, "points:circle", "points", "epochs=30 hidden=none"),
        Case(SMALL, "points:xor", "points", "epochs=30 hidden=1"),
        Case(SMALL, "mnist", "classic", f"{MNIST} hidden=2"),
        Case(DEEP, "mnist", "classic", f"{MNIST} hidden=30,30,30,30,30,30"),
        Case(DEEP, "points:circle", "classic", "epochs=20 hidden=8,8,8,8,8,8"),
        Case(OVERFIT, "table:600:20:2:1.5", "quick", "hidden=64 epochs=60 validation_size=200"),
        Case(OVERFIT, "mnist", "classic", f"{MNIST} train_size=100 epochs=60"),
        Case(USELESS, "table:500:8:2:0", "quick", ""),
        Case(USELESS, "table:1000:3:3:0", "classic", "epochs=10"),
    ],
    "held-out": [
        Case(HIGH, "table:1000:10:4:3", "quick", "hidden=32,32 epochs=30 learning_rate=2"),
        Case(HIGH, "points:xor", "classic", "epochs=20 learning_rate=50"),
        Case(HIGH, "mnist", "classic", f"{MNIST} activation=relu optimizer=momentum learning_rate=0.5"),
        Case(HIGH, "points:spiral", "points", "epochs=60 schedule=constant learning_rate=0.7"),
        Case(LOW, "table:1000:10:4:3", "quick", "hidden=32 epochs=30 learning_rate=0.00005"),
        Case(LOW, "points:xor", "classic", "epochs=20 learning_rate=0.01"),
        Case(LOW, "mnist", "classic", f"{MNIST} activation=tanh optimizer=momentum learning_rate=0.00003"),
        Case(LOW, "points:spiral", "points", "epochs=60 learning_rate=0.0005"),
        Case(SMALL, "points:spiral", "points", "epochs=60 hidden=3"),
        Case(SMALL, "points:xor", "classic", "epochs=20 hidden=none"),
        Case(SMALL, "table:1500:10:8:4", "quick", "hidden=1 epochs=60"),
        Case(SMALL, "mnist", "quick", f"{MNIST} hidden=32,2 batch_size=32"),
        Case(DEEP, "points:xor", "classic", "epochs=20 hidden=12,12,12,12,12"),
        Case(DEEP, "table:1000:10:4:3", "classic", "epochs=8 hidden=16,16,16,16,16,16,16,16"),
        Case(DEEP, "mnist", "classic", f"{MNIST} hidden=20,20,20,20,20 cost=quadratic init=xavier"),
        Case(DEEP, "points:moons", "classic", "epochs=20 hidden=6,6,6,6,6,6,6 optimizer=momentum learning_rate=0.03"),
        Case(OVERFIT, "table:500:40:3:2", "classic", "epochs=40 validation_size=200"),
        Case(OVERFIT, "table:800:6:2:1.2", "quick", "hidden=128,64 epochs=150 validation_size=300"),
        Case(OVERFIT, "mnist", "quick", f"{MNIST} train_size=200 hidden=64 epochs=80 schedule=constant"),
        Case(OVERFIT, "table:400:12:4:2", "points", "hidden=32,32 init=xavier epochs=40 validation_size=150"),
        Case(USELESS, "table:300:30:4:0", "quick", "hidden=64"),
        Case(USELESS, "table:2000:5:2:0", "quick", "hidden=32 epochs=40"),
        Case(USELESS, "table:600:2:2:0", "points", "epochs=30"),
        Case(USELESS, "table:800:12:5:0", "classic", "epochs=15"),
    ],
}


def load_case_data(name: str, directory: Path) -> Dataset:
    """Load `name`. A table is unit Gaussian noise around one centre per class, SIGNAL/√2 from the origin."""
    if not name.startswith("table:"):
        return load_dataset(DataSource() if name == "mnist" else DataSource(path=Path(name)))
    *sizes, signal = name.split(":")[1:]
    row_count, column_count, class_count = map(int, sizes)
    rng = np.random.default_rng(row_count)
    labels = rng.integers(class_count, size=row_count)
    centers = np.eye(class_count, column_count) * float(signal) / np.sqrt(2)
    rows = (centers[labels] + rng.normal(size=(row_count, column_count))).round(3)
    lines = [",".join([*(f"feature{index}" for index in range(column_count)), "label"])]
    lines += [",".join([*map(str, row), f"class{label}"]) for row, label in zip(rows, labels, strict=True)]
    (path := directory / "table.csv").write_text("\n".join(lines), "utf-8")
    return load_dataset(DataSource(path=path))


def train_case(dataset: Dataset, preset: str, changes: dict[str, str]) -> Run:
    plan = plan_training(dataset, load_preset(preset), changes)
    *_, run = train_run(plan.runs[0], plan.dataset, TrainingControl(), core_count=1)
    return run


def has_improved(before: Run, after: Run) -> bool:
    """Return whether the held-out accuracy gained 2 points, or the loss fell by 10% at a cost of at most 1 point."""
    accuracy, loss = (f"{get_held_out_split(before)}_{metric}" for metric in ("accuracy", "loss"))
    if after.status != "finished":
        return False
    gain = after.metrics[accuracy] - before.metrics[accuracy]
    has_lower_loss = after.metrics[loss] < (1 - MIN_LOSS_DECREASE) * before.metrics[loss]
    return gain >= MIN_ACCURACY_GAIN or (has_lower_loss and gain >= -0.01)


def follow_advice(case: Case, dataset: Dataset, seed: int) -> tuple[Cause | None, bool]:
    """Return the cause that the advice names, and whether its changes improve the run."""
    changes = dict(assignment.split("=") for assignment in case.changes.split()) | {"seed": str(seed)}
    run = train_case(dataset, case.preset, changes)
    if (diagnosis := diagnose_run(run)) is None:
        return None, False
    advice = diagnosis.advice
    is_better = bool(advice.changes) and has_improved(run, train_case(dataset, case.preset, changes | advice.changes))
    return advice.cause, is_better


def main(case_set: str, seed_count: str = "3") -> None:
    outcomes = []
    with TemporaryDirectory() as directory:
        for case in CASES[case_set]:
            dataset = load_case_data(case.data_name, Path(directory))
            results = [follow_advice(case, dataset, seed) for seed in range(int(seed_count))]
            outcomes += [(cause in case.true_causes, is_better) for cause, is_better in results]
            cells = (f"{cause}{' (improved)' * is_better}" for cause, is_better in results)
            print(f"{case.true_causes[0]} on {case.data_name}, {case.preset}: {'; '.join(cells)}", flush=True)
    named_count, improved_count = np.sum(outcomes, axis=0)
    either_count = np.any(outcomes, axis=1).sum()
    print(f"Of {len(outcomes)} runs: true cause {named_count}, improved {improved_count}, either {either_count}")


if __name__ == "__main__":
    main(*sys.argv[1:])
