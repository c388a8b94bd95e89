"""The builder of language models: from tokens (batch_size, context) to logits for the next character."""

from collections.abc import Callable, Sequence
from math import prod

from nnstudio.errors import InputError
from nnstudio.nn.blocks import LayerContext
from nnstudio.nn.builder import build_sequential
from nnstudio.nn.containers import Sequential
from nnstudio.nn.layer_spec import LayerSpec
from nnstudio.nn.layer_types import EMBEDDING, TRANSFORMER
from nnstudio.nn.layers.activations import Activation
from nnstudio.nn.layers.embedding import OneHot, PositionEmbedding
from nnstudio.nn.layers.layer_norm import LayerNorm
from nnstudio.nn.layers.reshaping import Flatten
from nnstudio.nn.layers.transformer import PositionwiseLinear


def has_transformer(specs: Sequence[LayerSpec]) -> bool:
    """Return whether the model predicts at every position of its context, and not only after the last."""
    return any(spec.layer_type is TRANSFORMER for spec in specs)


def build_language_model(
    context_length: int,
    vocabulary_size: int,
    specs: Sequence[LayerSpec],
    create_activation: Callable[[], Activation],
    batch_norm: bool,
) -> Sequential:
    """The last spec is the output layer. The logits are (batch_size, vocabulary_size) or, with transformer blocks,
    (batch_size, length, vocabulary_size). Raises `InputError` if the layers do not fit together.
    """
    _validate_order(specs[:-1], batch_norm)
    if specs[0].layer_type is EMBEDDING:
        context = LayerContext((vocabulary_size,), create_activation, batch_norm)
        encoder, specs = EMBEDDING.create_module(context, **specs[0].options), specs[1:]
    else:
        encoder = OneHot(vocabulary_size)
    shape = encoder.compute_output_shape((context_length,))
    if not has_transformer(specs):  # the vectors of the whole context, side by side, feed an ordinary network
        network = build_sequential((prod(shape),), specs, create_activation, batch_norm)
        return Sequential(encoder, Flatten(), *network.layers)

    context, width = LayerContext(shape, create_activation, batch_norm), shape[1]
    blocks = [TRANSFORMER.create_module(context, **spec.options) for spec in specs[:-1]]
    output_layer = PositionwiseLinear(width, vocabulary_size)
    return Sequential(encoder, PositionEmbedding(*shape), *blocks, LayerNorm(width), output_layer)


def _validate_order(hidden: Sequence[LayerSpec], batch_norm: bool) -> None:
    for index, spec in enumerate(hidden):
        if spec.layer_type.input_kind == "maps":
            message = f"{spec} needs images, and this data is text. Use embed, transformer or dense layers."
            raise InputError(message, code="layer-needs-image", setting="hidden")
        if spec.layer_type is EMBEDDING and index > 0:
            raise InputError(f"{spec} reads characters, so it must come first.", code="layer-order", setting="hidden")
    if not has_transformer(hidden):
        return
    if hidden[0].layer_type is not EMBEDDING or any(spec.layer_type is not TRANSFORMER for spec in hidden[1:]):
        message = "a transformer is one embedding and then only blocks, such as embed64,transformer4,transformer4."
        raise InputError(message, code="layer-order", setting="hidden")
    if batch_norm:
        message = "it would let a position see later ones. Transformer blocks have layer normalisation instead."
        raise InputError(message, code="inapplicable-setting", setting="batch-norm")
