"""The convolutional layer.

An image has channels: 1 for grey, or one for each feature that the previous layer detects (a feature map). A kernel is
the weights of one output channel, and a patch is the square of the input that the kernel covers at one position.
The functions from `functional/` compute the sums (1) to (3) below as matrix products, and can be skipped.
"""

from math import prod

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.functional.convolution import (
    apply_kernels,
    apply_transposed_kernels,
    correlate_patches,
    count_positions,
    extract_patches,
)
from nnstudio.nn.functional.features import sum_by_feature
from nnstudio.nn.module import ELEMENTWISE_WORK, Module
from nnstudio.nn.parameter import Parameter

CHANNELS_LAST = (0, 2, 3, 1)  # the order of the weight's axes in memory; it does not affect indexing


class Conv2d(Module):
    """One small `Linear` layer, applied to the square patch of the input at every position (i, j).

    With n an example, o an output channel, c an input channel, and (u, v) a position within the kernel:

        (1)  z[n, o, i, j]     = Σ_cuv  w[o, c, u, v] x[n, c, i + u, j + v]  +  b[o]
        (2)  ∂C/∂w[o, c, u, v] = Σ_nij  δ[n, o, i, j] x[n, c, i + u, j + v]
        (3)  ∂C/∂x[n, c, i, j] = Σ_ouv  δ[n, o, i − u, j − v] w[o, c, u, v]      where δ is 0 outside its bounds

    Σ_cuv is the sum over all c, u and v. (2) and (3) are the chain rule: each adds up δ times the other factor, over
    all terms of (1) that contain that weight or that input. A weight occurs in z for every example and position, which
    gives (2). The input at (i, j) is multiplied by w[o, c, u, v] in the patch that starts at (i − u, j − v), which
    gives (3).

    x is (batch_size, in_channels, height, width). z and δ = ∂C/∂z have `out_channels` channels, and a height and width
    that are smaller by `kernel_size` − 1, because each patch lies wholly inside x. `padding` first surrounds x with
    that many rows and columns of zeros. With a `stride` s, the patch of (i, j) starts at (s·i, s·j), so z is s times
    smaller each way.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        padding: int = 0,
        bias: bool = True,
    ) -> None:
        self.in_channels, self.out_channels, self.kernel_size = in_channels, out_channels, kernel_size
        self.stride, self.padding = stride, padding
        self.weight = Parameter.from_shape((out_channels, in_channels, kernel_size, kernel_size), CHANNELS_LAST)
        self.bias = Parameter.from_shape((out_channels,)) if bias else None

    def forward(self, x: Array) -> Array:
        self.input_size = x.shape[2:]
        self.patches = extract_patches(x, self.kernel_size, self.stride, self.padding)  # for (1) and (2)
        return apply_kernels(self.patches, self.weight.data, self.bias and self.bias.data)  # (1)

    def backward(self, delta: Array) -> Array:
        self.set_gradients(delta)
        # (3), which is (BP2, first factor)
        return apply_transposed_kernels(delta, self.weight.data, self.input_size, self.stride, self.padding)

    def set_gradients(self, delta: Array) -> None:
        if self.bias:
            self.bias.grad = sum_by_feature(delta)  # (BP3)  ∂C/∂b[o] = Σ_nij δ[n, o, i, j]
        correlate_patches(self.patches, delta, out=self.weight.grad)  # (2), which is (BP4)

    # The methods below set memory limits and divide work among cores. They play no part in learning.

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        lengths = (count_positions(length, self.kernel_size, self.stride, self.padding) for length in input_shape[1:])
        return self.out_channels, *lengths

    def estimate_work(self, input_shape: Shape) -> int:
        patch_size = self.in_channels * self.kernel_size**2
        return prod(self.compute_output_shape(input_shape)) * (patch_size + ELEMENTWISE_WORK)

    def estimate_memory(self, input_shape: Shape) -> int:
        channels, height, width = input_shape
        padded_size = channels * (height + 2 * self.padding) * width
        return super().estimate_memory(input_shape) + 2 * self.kernel_size * padded_size // self.stride
