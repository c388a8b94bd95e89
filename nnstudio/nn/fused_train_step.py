"""A faster form of `TrainStep` with `SGD`, for a model whose first layer is `Linear`. Read those three first.

That layer holds most weights of a small network, and `TrainStep` passes over them three times: to store ∂C/∂w = δᵀx,
to multiply it by η, and to subtract it. Here one matrix product does w ← w − η δᵀx, and ∂C/∂w is never stored.
"""

from nnstudio.nn.arrays import Array, get_scalar
from nnstudio.nn.containers import Sequential
from nnstudio.nn.functional.fused_update import add_outer_products, add_scaled_vector
from nnstudio.nn.functional.matrices import sum_rows
from nnstudio.nn.layers.linear import Linear
from nnstudio.nn.losses import Loss
from nnstudio.nn.optimizers import SGD
from nnstudio.nn.parameter_vector import count_weights
from nnstudio.nn.train_step import Backpropagation, TrainStep


class FusedTrainStep(TrainStep):
    """`first_layer` is `model.layers[0]`, and must have a bias. The parameters must be float32."""

    def __init__(self, model: Sequential, first_layer: Linear, loss: Loss) -> None:
        super().__init__(Backpropagation(model, loss), SGD.from_model(model))
        self._loss, self._first_layer, self._later_layers = loss, first_layer, model.layers[:0:-1]
        assert first_layer.bias
        self._bias_gradient = first_layer.bias.grad
        start = first_layer.weight.size  # the flat vectors begin with that layer's weights
        self._other_parameters, self._other_gradient = model.parameter_vector[start:], model.gradient_vector[start:]
        self._other_weights = slice(count_weights(model) - start)

    def run(self, x: Array, y: Array, learning_rate: float, weight_decay: float = 0) -> Array:
        z = self.model.forward(x)
        delta = self._loss.compute_delta(z, y) / get_scalar(len(x))
        for layer in self._later_layers:
            delta = layer.backward(delta)

        sum_rows(delta, out=self._bias_gradient)
        decay_factor = 1 - learning_rate * weight_decay  # L2: w − η (g + λ/n·w) = (1 − η λ/n) w − η g
        if weight_decay:
            self._other_parameters[self._other_weights] *= decay_factor
        add_outer_products(self._first_layer.weight.data, decay_factor, -learning_rate, delta, x)
        add_scaled_vector(self._other_parameters, -learning_rate, self._other_gradient)
        return z
