"""One step of gradient descent: compute the gradient of a batch's mean loss, then update the parameters.

`Trainer._train_chunk`, in `training/trainer.py`, calls `TrainStep.run` for each batch. It gets the `TrainStep` from
`create_train_step`, in `parallel/data_parallel.py`, which divides large batches among cores.
"""

import numpy as np

from nnstudio.nn.arrays import Array, allocate_aligned, get_scalar
from nnstudio.nn.containers import get_gradient_method
from nnstudio.nn.layers.dropout import find_dropout_layers
from nnstudio.nn.losses import Loss
from nnstudio.nn.module import Module
from nnstudio.nn.optimizers import Optimizer
from nnstudio.nn.parameter_vector import bind_gradients, count_weights, ensure_parameter_vector


class TrainStep:
    """Puts `model` in training mode. `optimizer` must have been created on `model.parameter_vector`."""

    def __init__(self, backpropagation: Backpropagation, optimizer: Optimizer) -> None:
        self.backpropagation, self.optimizer = backpropagation, optimizer
        self.model = backpropagation.model.train()
        self._weights = slice(count_weights(self.model))

    def run(self, x: Array, y: Array, learning_rate: float, weight_decay: float = 0) -> Array:
        """Train on one batch, and return its logits from before the update, of shape (batch_size, output_count).

        L2 regularisation favours small weights by adding λ/(2n) Σ w² to the loss, where λ is its strength and n the
        number of training examples. `weight_decay` is λ/n.
        """
        z = self.backpropagation.compute_gradient(x, y, len(x))
        gradient = self.model.gradient_vector  # each parameter's `grad` is a view of this vector
        if weight_decay:  # L2 adds λ/n·w to the gradient of each weight, and nothing to that of a bias
            gradient[self._weights] += weight_decay * self.model.parameter_vector[self._weights]
        self.optimizer.step(gradient, learning_rate)  # each layer's parameters are views of the vector that it updates
        return z


class Backpropagation:
    """Computes the gradient of `loss` into `model.gradient_vector`, which is `gradient_vector` if one is given."""

    def __init__(self, model: Module, loss: Loss, gradient_vector: Array | None = None) -> None:
        self.model, self.loss = model, loss
        parameters = ensure_parameter_vector(model)
        if gradient_vector is None:
            gradient_vector = allocate_aligned(len(parameters), parameters.dtype)
        bind_gradients(model, gradient_vector)
        self._backward = get_gradient_method(model)  # `backward`, without the unused ∂C/∂x of the first layer
        self._dropout_layers = find_dropout_layers(model)

    def compute_gradient(self, x: Array, y: Array, batch_size: int) -> Array:
        """Overwrite each parameter's `grad`, for inputs `x` and targets `y`, and return the logits.

        `batch_size` is len(x), unless `x` is only a part of a batch and the caller adds up the parts' gradients.
        """
        z = self.model.forward(x)
        delta = self.loss.compute_delta(z, y)  # (BP1)  δ = ∂C/∂z
        # model.backward(delta / batch_size). The layers sum over the batch, so the division gives the mean.
        self._backward(delta / get_scalar(batch_size))
        return z

    def set_dropout(self, rate: float | None, rng: np.random.Generator | None) -> None:
        """Give every `Dropout` layer the probability `rate` and the generator `rng`. None leaves either as it is."""
        for layer in self._dropout_layers:
            if rate is not None:
                layer.p = rate
            if rng is not None:
                layer.rng = rng
