"""A record of a model's real forward and backward passes: the input, output and gradients of every module.

Hooks are installed on the modules for the duration of a pass, so training pays nothing for them. Trace a model that
no other thread is running, such as a replica.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from nnstudio.nn.arrays import Array
from nnstudio.nn.backbone import Backbone, find_backbone
from nnstudio.nn.module import Module

Method = Callable[[Array], Array]


@dataclass(eq=False)
class LayerTrace:
    """One module's batch-first arrays. The gradients exist once `Trace.backward` has run."""

    module: Module
    input: Array
    output: Array  # after the intervention, if the module has one

    def __post_init__(self) -> None:
        self.grad_output: Array  # ∂C/∂output; for a layer whose output is z, this is δ
        self.grad_input: Array


class Trace:
    """`trace[module]` is the `LayerTrace` of any module that ran, containers included. `output` is the model's."""

    def __init__(self, model: Module, x: Array, interventions: Mapping[Module, Module]) -> None:
        self._model, self._interventions = model, interventions
        self._records: dict[Module, LayerTrace] = {}
        with _install_hooks(model, "forward", self._record_forward):
            self.output = model.forward(x)

    def __getitem__(self, module: Module) -> LayerTrace:
        return self._records[module]

    def __contains__(self, module: Module) -> bool:
        return module in self._records

    @property
    def layers(self) -> list[LayerTrace]:
        """The records of the modules without children, in the order in which they ran."""
        leaves = (record for module, record in self._records.items() if next(module.children(), None) is None)
        return [record for record in leaves if not isinstance(record.module, Backbone)]

    def backward(self, grad_output: Array) -> Array:
        """Run and record the backward pass, which sets each `grad`, and return ∂C/∂x.

        The model must not have run another batch since this trace was made.
        """
        with _install_hooks(self._model, "backward", self._record_backward):
            return self._model.backward(grad_output)

    def _record_forward(self, module: Module, forward: Method, x: Array) -> Array:
        output = forward(x)
        if module in self._interventions:
            output = self._interventions[module].forward(output)
        self._records[module] = LayerTrace(module, x, output)
        return output

    def _record_backward(self, module: Module, backward: Method, grad_output: Array) -> Array:
        record = self._records[module]
        record.grad_output = grad_output
        if module in self._interventions:
            grad_output = self._interventions[module].backward(grad_output)
        record.grad_input = backward(grad_output)
        return record.grad_input


def trace_forward(model: Module, x: Array, interventions: Mapping[Module, Module] | None = None) -> Trace:
    """Run `model` on the batch `x`. `interventions` maps a layer to a module that transforms its output."""
    return Trace(model, x, interventions or {})


@contextmanager
def _install_hooks(model: Module, method_name: str, hook: Callable[[Module, Method, Array], Array]) -> Iterator[None]:
    """Route each module's method through `hook`, by shadowing it with an instance attribute."""
    modules = set(model.iter_modules())
    if backbone := find_backbone(model):
        modules.update(backbone.network.iter_modules())
    for module in modules:
        setattr(module, method_name, partial(hook, module, getattr(module, method_name)))
    try:
        yield
    finally:
        for module in modules:
            delattr(module, method_name)
