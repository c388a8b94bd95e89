"""Built-in costs beside the same costs typed as formulas, on load A."""

from statistics import median

from benchmarks.common import LOADS, print_table, train_on_mnist

ROUND_COUNT = 7
FORMULAS = {
    ("quadratic", "sigmoid"): "(y-a)^2/2",
    ("cross-entropy", "sigmoid"): "-y*ln(a) - (1-y)*ln(1-a)",
    ("cross-entropy", "softmax"): "-y*ln(a) - (1-y)*ln(1-a)",
    ("log-likelihood", "softmax"): "-y*ln(a)",
}


def _measure_row(name: str, output: str) -> list[str]:
    def measure_seconds(cost: str) -> float:
        return train_on_mnist(LOADS["A"] | {"cost": cost, "output": output, "epochs": "2"}).seconds

    ratio = median(measure_seconds(FORMULAS[name, output]) / measure_seconds(name) for _ in range(ROUND_COUNT))
    return [name, output, f"`{FORMULAS[name, output]}`", f"{ratio:.2f}×"]


def main() -> None:
    print_table(["Cost", "Output", "Typed as", "Time against the built-in"], (_measure_row(*pair) for pair in FORMULAS))
