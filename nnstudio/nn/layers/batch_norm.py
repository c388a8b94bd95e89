"""Batch normalisation (Ioffe and Szegedy, 2015)."""

from collections.abc import Callable

import numpy as np

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.functional.features import (
    scale_and_shift,
    scale_features,
    sum_by_feature,
    sum_powers_by_feature,
    sum_products_by_feature,
)
from nnstudio.nn.module import Module
from nnstudio.nn.parameter import Parameter


class BatchNorm(Module):
    """Gives each feature the mean β and the standard deviation γ, however the earlier layers have scaled it.

        x̂ = (x − μ) / σ         μ and σ² are the feature's mean and variance over the batch
        z = γ x̂ + β             γ is `weight` and β is `bias`

    x is (batch_size, num_features) or (batch_size, num_features, height, width). A channel is one feature, with a
    value at each position of each example. In evaluation mode, μ and σ² are running averages from training, so that
    an example's output does not depend on the rest of its batch.
    """

    EPSILON, MOMENTUM = 1e-5, 0.1
    running_mean: Array
    running_var: Array
    num_batches_tracked: Array
    # From sums over `x` to sums over the whole batch. They differ only where `parallel/` divides a batch among cores.
    all_reduce: Callable[[Array], Array] = staticmethod(lambda sums: sums)

    def __init__(self, num_features: int) -> None:
        self.num_features = num_features
        self.weight = Parameter(np.ones(num_features))
        self.bias = Parameter.from_shape((num_features,))
        self.register_buffer("running_mean", np.zeros(num_features, np.float32))
        self.register_buffer("running_var", np.ones(num_features, np.float32))
        self.register_buffer("num_batches_tracked", np.zeros(1, np.float32))

    def forward(self, x: Array) -> Array:
        if self.training:
            counts, x_sum, square_sum = self.all_reduce(sum_powers_by_feature(x))  # Σ 1, Σ x, Σ x²
            self.value_count = int(counts[0])
            if self.value_count < 2:
                raise ValueError("BatchNorm needs at least 2 values of each feature in a training batch, not 1.")
            mean = x_sum / self.value_count
            variance = np.maximum(square_sum / self.value_count - mean**2, 0)  # rounding could make it negative
            self._update_running_statistics(mean, variance)
        else:
            mean, variance = self.running_mean, self.running_var
        self.x, self.mean, self.sigma = x, mean, np.sqrt(variance + self.EPSILON)
        scale = self.weight.data / self.sigma
        return scale_and_shift(x, scale, self.bias.data - scale * mean)  # γ x̂ + β = γ/σ x + (β − γ/σ μ)

    def backward(self, delta: Array) -> Array:
        """∂C/∂x = γ/σ (δ − mean(δ) − x̂ mean(δ x̂)). The last two terms arise because μ and σ depend on x."""
        delta_sum = sum_by_feature(delta)
        product_sum = (sum_products_by_feature(delta, self.x) - self.mean * delta_sum) / self.sigma
        self.bias.grad, self.weight.grad = delta_sum, product_sum  # ∂C/∂β = Σ δ,  ∂C/∂γ = Σ δ x̂
        if self.training:
            mean_delta, mean_product = self.all_reduce(np.array([delta_sum, product_sum])) / self.value_count
            slope = mean_product / self.sigma
            grad_input = scale_and_shift(self.x, -slope, slope * self.mean - mean_delta)  # −x̂ mean(δ x̂) − mean(δ)
            grad_input += delta
        else:
            grad_input = delta.copy(order="K")
        return scale_features(grad_input, self.weight.data / self.sigma)

    def _update_running_statistics(self, mean: Array, variance: Array) -> None:
        """The first batches are averaged equally, so that a short training leaves no trace of the initial values."""
        self.num_batches_tracked += 1
        momentum = max(self.MOMENTUM, 1 / self.num_batches_tracked.item())
        unbiased_variance = variance * (self.value_count / (self.value_count - 1))
        self.running_mean += momentum * (mean - self.running_mean)
        self.running_var += momentum * (unbiased_variance - self.running_var)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


def find_batch_norm_layers(model: Module) -> list[BatchNorm]:
    return [module for module in model.iter_modules() if isinstance(module, BatchNorm)]
