"""Ablation: a model's outputs when some of its hidden units or feature maps are fixed at 0."""

from collections.abc import Collection

from nnstudio.analysis.units import Unit, list_visible_layers
from nnstudio.nn.arrays import Array
from nnstudio.nn.layers.ablation import Ablation
from nnstudio.nn.module import Module
from nnstudio.nn.trace import trace_forward
from nnstudio.training.run import Run


def create_ablations(model: Module, ablated_units: Collection[Unit]) -> dict[Module, Module]:
    """Return the `interventions` of `trace_forward` that set the activations of `ablated_units` to 0."""
    ablations: dict[Module, Module] = {}
    for layer_index, layer in enumerate(list_visible_layers(model) if ablated_units else [], 1):
        indices = [unit.unit_index for unit in ablated_units if unit.layer_index == layer_index]
        if indices and layer.owner_index == layer_index:
            ablations[layer.activation or layer.z_module] = Ablation(indices)
    return ablations


class AblatedModel(Module):
    """For inference only."""

    def __init__(self, model: Module, ablated_units: Collection[Unit]) -> None:
        self.model, self._ablations = model, create_ablations(model, ablated_units)

    def forward(self, x: Array) -> Array:
        return trace_forward(self.model, x, self._ablations).output


def build_ablated_model(run: Run, ablated_units: Collection[Unit]) -> Module:
    """Return a new model for inference. The run and its parameters are not changed."""
    return AblatedModel(run.build_model(), ablated_units) if ablated_units else run.build_model()
