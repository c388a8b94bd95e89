"""Output functions: from a model's logits z to its outputs a, both (batch_size, output_count).

They are not layers. A loss applies its output function itself, which keeps δ accurate when a rounds to 0 or 1.
"""

from collections.abc import Callable
from dataclasses import dataclass

from nnstudio.nn.arrays import Array
from nnstudio.nn.functional.probabilities import sigmoid, softmax


@dataclass(frozen=True)
class Output:
    apply: Callable[[Array], Array]
    description: str
    sums_to_one: bool = False

    def format_value(self, a: float) -> str:
        """Format a probability as a percentage, and any other output as a decimal."""
        return f"{a:.0%}" if self.sums_to_one else f"{a:.2f}"


OUTPUTS = {
    "sigmoid": Output(sigmoid, "Sigmoid outputs: each is 0 to 1, but they need not sum to 1"),
    "softmax": Output(softmax, "Softmax outputs: probabilities that sum to 1", sums_to_one=True),
    "linear": Output(lambda z: z, "Linear outputs: scores, not probabilities"),
}
