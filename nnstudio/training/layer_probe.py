"""Measures how fast each layer learns and how much of it is saturated, on a replica that shares the parameters."""

from dataclasses import dataclass

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.nn.layers.activations import Activation
from nnstudio.nn.layers.batch_norm import BatchNorm, find_batch_norm_layers
from nnstudio.nn.losses import Loss
from nnstudio.nn.module import Module
from nnstudio.nn.parameter import Parameter
from nnstudio.nn.train_step import Backpropagation
from nnstudio.nn.user_code import find_user_layers


@dataclass
class _ProbedLayer:
    """A weight, with what follows it up to the next one."""

    parameter: Parameter  # whose gradient is measured: the bias, whose gradient is the mean δ, or else the weight
    activation: Activation | None = None


class LayerProbe:
    def __init__(self, model: Module, loss: Loss) -> None:
        replica = model.create_replica().eval()
        self._backpropagation = Backpropagation(replica, loss)
        for layer in find_user_layers(replica):  # its `backward` may work only in training mode
            layer.training = True
        self._batch_norm_layers = find_batch_norm_layers(replica)
        self._layers: list[_ProbedLayer] = []
        for module in replica.iter_modules():
            parameters = dict(module.named_parameters(recurse=False))
            if weights := [parameter for parameter in parameters.values() if parameter.is_weight]:
                self._layers += [_ProbedLayer(parameters.get("bias", weight)) for weight in weights]
            elif self._layers and isinstance(module, BatchNorm):
                self._layers[-1].parameter = module.bias
            elif self._layers and isinstance(module, Activation):
                self._layers[-1].activation = module

    def measure_layers(self, x: Array, y: Array) -> tuple[list[float], list[float]]:
        """Return, for each weight, the norm of its layer's mean gradient and its saturated or dead fraction.

        The fraction is NaN for a layer that no activation follows, such as the output layer.
        """
        for batch_norm in self._batch_norm_layers:  # as in training; the replica has running statistics of its own
            batch_norm.train(len(x) > 1)
        self._backpropagation.compute_gradient(x, y, len(x))
        norms = [float(np.linalg.norm(layer.parameter.grad)) for layer in self._layers]
        # A user's activation that overrides `forward` does not cache z.
        activations = [layer.activation if hasattr(layer.activation, "z") else None for layer in self._layers]
        return norms, [module.measure_saturation(module.z, module.a) if module else np.nan for module in activations]
