"""The fully connected layer: each output, or unit, depends on every input, or feature.

The functions from `functional/` are faster forms of the NumPy expressions in the comments beside them.
"""

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.functional.matrices import add_to_rows, multiply_matrices, sum_outer_products, sum_rows
from nnstudio.nn.module import ELEMENTWISE_WORK, Module
from nnstudio.nn.parameter import Parameter


class Linear(Module):
    """z = x·wᵀ + b. For one example and one unit j, that is zⱼ = Σₖ wⱼₖ xₖ + bⱼ.

    x is (batch_size, in_features). z and δ = ∂C/∂z are (batch_size, out_features).
    A `Parameter` is two arrays of one shape: the values in `data`, and ∂C/∂data in `grad`. Values start at 0, until
    `initializers.py` makes them random.
    """

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        self.in_features, self.out_features = in_features, out_features
        self.weight = Parameter.from_shape((out_features, in_features))
        self.bias = Parameter.from_shape((out_features,)) if bias else None

    def forward(self, x: Array) -> Array:
        self.x = x  # (BP4) needs it
        z = multiply_matrices(x, self.weight.data.T)  # z = x @ w.T
        if self.bias:
            add_to_rows(z, self.bias.data)  # z += b
        return z

    def backward(self, delta: Array) -> Array:
        """Set the gradients of w and b, and return ∂C/∂x for the previous layer.

        xₖ affects every zⱼ, with ∂zⱼ/∂xₖ = wⱼₖ. So ∂C/∂xₖ = Σⱼ δⱼ wⱼₖ.
        """
        self.set_gradients(delta)
        return multiply_matrices(delta, self.weight.data)  # (BP2, first factor)  ∂C/∂x = delta @ w

    def set_gradients(self, delta: Array) -> None:
        """∂zⱼ/∂bⱼ = 1 and ∂zⱼ/∂wⱼₖ = xₖ. So ∂C/∂bⱼ = δⱼ and ∂C/∂wⱼₖ = δⱼ xₖ, each summed over the batch."""
        if self.bias:
            sum_rows(delta, out=self.bias.grad)  # (BP3)  ∂C/∂b = delta.sum(axis=0)
        sum_outer_products(delta, self.x, out=self.weight.grad)  # (BP4)  ∂C/∂w = delta.T @ x

    # The methods below set memory limits and divide work among cores. They play no part in learning.

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (self.out_features,)

    def estimate_work(self, input_shape: Shape) -> int:
        return self.out_features * (self.in_features + ELEMENTWISE_WORK)
