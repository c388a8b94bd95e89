"""The transformer block, in the arrangement of GPT-2 (Radford and others, 2019)."""

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.containers import Sequential
from nnstudio.nn.functional.sequences import merge_positions
from nnstudio.nn.layers.activations import Activation
from nnstudio.nn.layers.attention import CausalAttention
from nnstudio.nn.layers.dropout import Dropout
from nnstudio.nn.layers.layer_norm import LayerNorm
from nnstudio.nn.layers.linear import Linear
from nnstudio.nn.layers.residual import Residual

EXPANSION = 4  # the hidden units of the feed-forward part, for each feature


class TransformerBlock(Sequential):
    """Two residual steps on (batch_size, length, width). Only the first moves information between positions."""

    def __init__(self, width: int, num_heads: int, activation: Activation) -> None:
        attend = Sequential(
            LayerNorm(width),
            PositionwiseLinear(width, 3 * width),  # the queries, keys and values
            CausalAttention(num_heads),
            Dropout(0),
            PositionwiseLinear(width, width),
        )
        feed_forward = Sequential(
            LayerNorm(width),
            PositionwiseLinear(width, EXPANSION * width),
            activation,
            Dropout(0),
            PositionwiseLinear(EXPANSION * width, width),
        )
        super().__init__(Residual(attend), Residual(feed_forward))

    @property
    def attention(self) -> CausalAttention:
        return next(module for module in self.iter_modules() if isinstance(module, CausalAttention))


class PositionwiseLinear(Linear):
    """`Linear` on (batch_size, length, in_features), with each position as an example of its own."""

    def forward(self, x: Array) -> Array:
        return super().forward(merge_positions(x)).reshape(*x.shape[:-1], -1)

    def backward(self, delta: Array) -> Array:
        return super().backward(merge_positions(delta)).reshape(*delta.shape[:-1], -1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], self.out_features

    def estimate_work(self, input_shape: Shape) -> int:
        return input_shape[0] * super().estimate_work(input_shape)
