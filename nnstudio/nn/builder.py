"""The model builder: from layer specs to a `Sequential`, with the activations, dropout and reshaping between them."""

from collections.abc import Callable, Sequence
from math import prod

from nnstudio.errors import InputError
from nnstudio.nn.arrays import Shape, format_shape
from nnstudio.nn.blocks import LayerContext
from nnstudio.nn.containers import Sequential
from nnstudio.nn.layer_spec import LayerSpec
from nnstudio.nn.layer_types import LAYER_TYPES
from nnstudio.nn.layers.activations import Activation
from nnstudio.nn.layers.batch_norm import BatchNorm
from nnstudio.nn.layers.dropout import Dropout
from nnstudio.nn.layers.reshaping import Flatten, Unflatten
from nnstudio.nn.module import Module


def build_sequential(
    input_shape: Shape,
    specs: Sequence[LayerSpec],
    create_activation: Callable[[], Activation],
    batch_norm: bool = False,
) -> Sequential:
    """Return a model from inputs (batch_size, prod(input_shape)) to logits: the last spec is the output layer.

    No weight is allocated, and the dropout rate is 0. Raises `InputError` if a layer does not fit its input.
    """
    layers: list[Module] = []
    shapes = [input_shape]
    is_activation_pending = has_hidden_units = False
    is_monotonic = create_activation().is_monotonic

    for index, spec in enumerate(specs):
        layer_type, shape = spec.layer_type, shapes[-1]
        _validate_input_shape(spec, specs, shapes)

        # Max-pooling before a monotonic activation gives the same result as after it, for a quarter of the work.
        can_defer_activation = layer_type.commutes_with_monotonic_activation and is_monotonic
        if is_activation_pending and not can_defer_activation:
            layers.append(create_activation())
            is_activation_pending = False

        if layer_type.input_kind == "vector":
            if layers and len(shape) > 1:
                layers.append(Flatten())
            shape = (prod(shape),)
        elif not layers and len(shape) > 1:
            layers.append(Unflatten(1, shape))
        if layer_type.has_dropout and has_hidden_units:
            layers.append(Dropout(0))

        context = LayerContext(shape, create_activation, batch_norm and index < len(specs) - 1)
        layers.append(layer_type.create_module(context, **spec.options))
        shapes.append(layers[-1].compute_output_shape(shape))
        if context.batch_norm and layer_type.takes_batch_norm:
            layers.append(BatchNorm(shapes[-1][0]))
        if layer_type.has_activation:
            is_activation_pending = has_hidden_units = True
    return Sequential(*layers)


def find_spec_layers(model: Module) -> list[Module]:
    """Return the modules that correspond to specs, in order, without the builder's insertions or a block's parts."""
    if isinstance(model, tuple(layer_type.module_type for layer_type in LAYER_TYPES.values())):
        return [model]
    return [layer for child in model.children() for layer in find_spec_layers(child)]


def find_trainable_layers(model: Module) -> list[Module]:
    """Return the layers that have parameters of their own, in order."""
    return [module for module in model.iter_modules() if any(module.parameters(recurse=False))]


def find_weight_layers(model: Module) -> list[Module]:
    """Return the layers that have a matrix or kernels of their own, in order. A run's history has a column for each."""
    layers = find_trainable_layers(model)
    return [layer for layer in layers if any(parameter.is_weight for parameter in layer.parameters(recurse=False))]


def _validate_input_shape(spec: LayerSpec, specs: Sequence[LayerSpec], shapes: Sequence[Shape]) -> None:
    """`shapes` holds the model's input shape, and the output shape of each layer before `spec`."""
    if spec.layer_type.is_first_only and len(shapes) > 1:
        message = f"{spec} takes the image itself, so it must be the first layer, not layer {len(shapes)}."
        raise InputError(message, code="layer-not-first", setting="hidden")
    if spec.layer_type.input_kind == "text":
        message = f"{spec} reads characters, and this data is not text. Choose other layers, or another preset."
        raise InputError(message, code="layer-needs-text", setting="hidden")
    if spec.layer_type.input_kind != "maps":
        return
    window_size, shape = spec.layer_type.get_min_size(**spec.options), shapes[-1]
    if len(shape) == 3 and min(shape[1:]) >= window_size:
        return
    steps = [f"{earlier} makes {format_shape(output)}" for earlier, output in zip(specs, shapes[1:], strict=False)]
    history = ", ".join([f"The input is {format_shape(shapes[0])}", *steps])
    if len(shape) != 3:
        advice = "Put it before the dense layers" if len(shapes[0]) > 1 else "Use dense layers"
        message = f"{spec} needs an image or feature maps, and would get a vector. {history}. {advice}."
        raise InputError(message, code="layer-needs-image", setting="hidden")
    raise InputError(
        f"{spec} needs at least {window_size}×{window_size}, and would get {shape[1]}×{shape[2]}. {history}. "
        "Use smaller kernels or fewer layers.",
        code="layer-input-too-small",
        setting="hidden",
    )
