"""The base class of every layer and model."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from math import prod
from typing import Self

import numpy as np

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.parameter import Parameter

ELEMENTWISE_WORK = 30  # one elementwise operation takes about as long as 30 multiplications in a matrix product


class Module:
    """A differentiable function. A subclass needs only `forward` and `backward`, and need not call `__init__`.

    Its `Parameter` attributes are trained. Its `Module` attributes, and lists or tuples of them, are its children.
    """

    training = True
    parameter_vector: Array  # (parameter_count,), set on a model by `bind_parameters`
    gradient_vector: Array  # (parameter_count,), set on a model by `bind_gradients`
    _buffer_names: tuple[str, ...] = ()

    def forward(self, x: Array, /) -> Array:
        """Return the output for the batch `x`, and store on `self` whatever `backward` needs."""
        raise NotImplementedError(f"{type(self).__name__} must define forward(x).")

    def backward(self, grad_output: Array, /) -> Array:
        """Given ∂C/∂output for the last batch, set each parameter's `grad` and return ∂C/∂input."""
        raise NotImplementedError(f"{type(self).__name__} must define backward(grad_output).")

    def __call__(self, x: Array) -> Array:
        return self.forward(x)

    def train(self, mode: bool = True) -> Self:
        """Set `training` on this module and its descendants."""
        for module in self.iter_modules():
            module.training = mode
        return self

    def eval(self) -> Self:
        return self.train(False)

    # The tree of modules

    def named_children(self) -> Iterator[tuple[str, Module]]:
        for name, value in vars(self).items():
            if isinstance(value, Module):
                yield name, value
            elif isinstance(value, list | tuple):
                yield from ((f"{name}.{index}", item) for index, item in enumerate(value) if isinstance(item, Module))

    def children(self) -> Iterator[Module]:
        return (child for _, child in self.named_children())

    def named_modules(self, name: str = "") -> Iterator[tuple[str, Module]]:
        """Yield this module and then its descendants, depth first, with dotted names."""
        yield name, self
        for child_name, child in self.named_children():
            yield from child.named_modules(_join_names(name, child_name))

    def iter_modules(self) -> Iterator[Module]:
        return (module for _, module in self.named_modules())

    # Parameters and buffers

    def named_parameters(self, recurse: bool = True) -> Iterator[tuple[str, Parameter]]:
        for prefix, module in self.named_modules() if recurse else [("", self)]:
            for name, value in vars(module).items():
                if isinstance(value, Parameter):
                    yield _join_names(prefix, name), value

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters(recurse))

    def register_buffer(self, name: str, array: Array) -> None:
        """Set the attribute `name` to an array that is saved with the model but has no gradient."""
        setattr(self, name, array)
        self._buffer_names = (*self._buffer_names, name)

    def named_buffers(self, recurse: bool = True) -> Iterator[tuple[str, Array]]:
        for prefix, module in self.named_modules() if recurse else [("", self)]:
            yield from ((_join_names(prefix, name), getattr(module, name)) for name in module._buffer_names)

    def state_dict(self) -> dict[str, Array]:
        """Return views of all parameters and buffers, by dotted name."""
        return {name: parameter.data for name, parameter in self.named_parameters()} | dict(self.named_buffers())

    def load_state_dict(self, state: Mapping[str, Array]) -> None:
        """Copy `state` into the parameters and buffers. If a name or a shape differs, raise and change nothing."""
        arrays = self.state_dict()
        if state.keys() != arrays.keys():
            raise ValueError(f"state has the keys {sorted(state)}; expected {sorted(arrays)}.")
        for name, array in arrays.items():
            if state[name].shape != array.shape:
                raise ValueError(f"state[{name!r}] has shape {state[name].shape}; expected {array.shape}.")
        for name, array in arrays.items():
            array[...] = state[name]

    def copy_buffers(self, source: Module) -> None:
        """Overwrite the buffers with those of `source`, of which this module is a replica."""
        for (_, buffer), (_, values) in zip(self.named_buffers(), source.named_buffers(), strict=True):
            buffer[...] = values

    def create_replica(self, alias_parameters: bool = True) -> Self:
        """Return a copy with its own caches, buffers and gradients, which another thread can run.

        The copy's parameters are this module's own arrays or, without `alias_parameters`, unallocated zeros.
        """
        vector_names = [name for name in ("parameter_vector", "gradient_vector") if name in vars(self)]
        substitutes: dict[int, object] = {id(getattr(self, name)): None for name in vector_names}
        for parameter in self.parameters():
            substitutes[id(parameter)] = substitute = Parameter.from_shape(parameter.shape, parameter.memory_order)
            substitute.is_lookup_table = parameter.is_lookup_table
            if alias_parameters:
                substitute.data = parameter.data
        replica = deepcopy(self, substitutes)
        for name in vector_names:
            delattr(replica, name)
        if alias_parameters and "parameter_vector" in vector_names:
            replica.parameter_vector = self.parameter_vector
        return replica

    # Sizes for one example. They decide memory limits and sharding, and play no part in learning.

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        """By default, run a replica on one example of zeros."""
        return tuple(self.create_replica().eval().forward(np.zeros((1, *input_shape), np.float32)).shape[1:])

    def estimate_work(self, input_shape: Shape) -> int:
        """Return the time of `forward`, counted in the multiplications of a matrix product."""
        return ELEMENTWISE_WORK * prod(input_shape) + sum(parameter.size for parameter in self.parameters())

    def estimate_memory(self, input_shape: Shape) -> int:
        """Return the number of values that training stores: by default, the output and its gradient."""
        return 2 * prod(self.compute_output_shape(input_shape))


def _join_names(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name
