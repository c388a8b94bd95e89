"""Modules that are made of other modules."""

from collections.abc import Callable, Iterator
from functools import cached_property

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.module import Module


class Sequential(Module):
    """Layers applied in order: the output of each is the input of the next. A layer may be a `Sequential` itself.

    `Sequential(Linear(784, 30), Sigmoid(), Linear(30, 10))` maps 784 pixels to 30 hidden units, and those to 10 logits.
    """

    def __init__(self, *layers: Module) -> None:
        if len({id(layer) for layer in layers}) < len(layers):
            raise ValueError(
                "layers contains one instance twice. A layer caches its input, so create one for each use."
            )
        self.layers = layers

    def forward(self, x: Array) -> Array:
        for layer in self.layers:
            x = layer.forward(x)
        return x

    def backward(self, grad_output: Array) -> Array:
        """The chain rule: ∂C/∂(a layer's input) is ∂C/∂(the previous layer's output)."""
        for layer in reversed(self.layers):
            grad_output = layer.backward(grad_output)
        return grad_output

    # `forward` and `backward` are the whole algorithm. The methods below save time, or describe the layers.

    def set_gradients(self, grad_output: Array) -> None:
        """Like `backward`, but stop at the first layer with parameters. Training does not need ∂C/∂input."""
        later_layers, first_layer = self._trainable_layers
        for layer in later_layers:
            grad_output = layer.backward(grad_output)
        get_gradient_method(first_layer)(grad_output)

    @cached_property
    def _trainable_layers(self) -> tuple[tuple[Module, ...], Module]:
        """The layers after the first one with parameters, in reverse order, and that layer."""
        first = next((index for index, layer in enumerate(self.layers) if any(layer.parameters())), 0)
        return tuple(reversed(self.layers[first + 1 :])), self.layers[first]

    def named_children(self) -> Iterator[tuple[str, Module]]:
        yield from ((str(index), layer) for index, layer in enumerate(self.layers))
        yield from ((name, value) for name, value in vars(self).items() if isinstance(value, Module))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        for layer in self.layers:
            input_shape = layer.compute_output_shape(input_shape)
        return input_shape

    def estimate_work(self, input_shape: Shape) -> int:
        return sum(layer.estimate_work(shape) for layer, shape in self.iter_input_shapes(input_shape))

    def estimate_memory(self, input_shape: Shape) -> int:
        return sum(layer.estimate_memory(shape) for layer, shape in self.iter_input_shapes(input_shape))

    def iter_input_shapes(self, input_shape: Shape) -> Iterator[tuple[Module, Shape]]:
        """Yield each layer with the shape of its input for one example."""
        for layer in self.layers:
            yield layer, input_shape
            input_shape = layer.compute_output_shape(input_shape)


def get_gradient_method(module: Module) -> Callable[[Array], object]:
    """Return the cheapest method that sets the gradients of `module`: `set_gradients`, or else `backward`.

    An inherited `set_gradients` is ignored, because it would bypass a subclass's own `backward`.
    """
    return module.set_gradients if "set_gradients" in type(module).__dict__ else module.backward  # type: ignore[attr-defined]
