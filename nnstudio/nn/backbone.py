"""The frozen, pretrained part of a model in transfer learning."""

from collections.abc import Callable, Iterator
from functools import cached_property

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.containers import Sequential
from nnstudio.nn.module import Module
from nnstudio.nn.parameter_vector import bind_state
from nnstudio.nn.resnet import FEATURE_COUNT, build_resnet18


class Backbone(Module):
    """ResNet-18, from grey or RGB images with values in [0, 1] to (batch_size, 512) features.

    Its layers are in `network`, which is not a child. So to the model around it, it has no parameters, buffers or
    training mode: nothing initialises, updates or stores its weights. `load_state` returns their state vector. It is
    called on first use, so a model can be built, saved and measured without them.
    """

    def __init__(self, load_state: Callable[[], Array] | None = None) -> None:
        self.load_state = load_state

    @cached_property
    def network(self) -> Sequential:
        """The layers, whose parameters are views of the shared state vector."""
        if self.load_state is None:
            raise ValueError("load_state is None, so this backbone has no weights.")
        network = build_resnet18()
        bind_state(network, self.load_state())
        return network

    def forward(self, x: Array) -> Array:
        return self.network.forward(x)

    def backward(self, grad_output: Array) -> Array:
        return self.network.backward(grad_output)

    def named_children(self) -> Iterator[tuple[str, Module]]:
        return iter(())

    def __deepcopy__(self, memo: dict[int, object]) -> Backbone:
        """A replica has its own caches, and shares the weights."""
        return Backbone(self.load_state)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (FEATURE_COUNT,)

    def estimate_work(self, input_shape: Shape) -> int:
        return build_resnet18().estimate_work(input_shape)

    def estimate_memory(self, input_shape: Shape) -> int:
        return build_resnet18().estimate_memory(input_shape)


def find_backbone(model: Module) -> Backbone | None:
    return next((module for module in model.iter_modules() if isinstance(module, Backbone)), None)
