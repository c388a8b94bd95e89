"""A run's parameters as an .npz file, with the settings and scaling that a forward pass needs."""

import io

import numpy as np

from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.preprocessing.text import TextPreprocessor
from nnstudio.nn.arrays import Array
from nnstudio.nn.backbone import Backbone
from nnstudio.nn.containers import Sequential
from nnstudio.nn.expressions.activation import ExpressionActivation
from nnstudio.nn.layers.activations import ACTIVATIONS
from nnstudio.nn.layers.attention import CausalAttention
from nnstudio.nn.layers.batch_norm import BatchNorm
from nnstudio.nn.layers.conv2d import Conv2d
from nnstudio.nn.layers.dropout import Dropout
from nnstudio.nn.layers.embedding import Embedding, OneHot, PositionEmbedding
from nnstudio.nn.layers.layer_norm import LayerNorm
from nnstudio.nn.layers.linear import Linear
from nnstudio.nn.layers.pooling import GlobalAveragePool, MaxPool2d
from nnstudio.nn.layers.reshaping import Flatten, Unflatten
from nnstudio.nn.layers.residual import Residual
from nnstudio.nn.layers.transformer import PositionwiseLinear, TransformerBlock
from nnstudio.nn.module import Module
from nnstudio.nn.type_registry import TypeRegistry
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.run import Run

# For each layer type, the name in the file of each of its own arrays.
ARRAY_NAMES = TypeRegistry[dict[str, str]]("The NumPy export")
ARRAY_NAMES.register_handler(Linear, PositionwiseLinear, Conv2d, Embedding, PositionEmbedding)(
    {"weight": "weights", "bias": "biases"}
)
ARRAY_NAMES.register_handler(BatchNorm, LayerNorm)(
    {"weight": "gammas", "bias": "betas", "running_mean": "running_means", "running_var": "running_variances"}
)
ARRAY_NAMES.register_handler(Sequential, Residual, MaxPool2d, GlobalAveragePool, Flatten, Unflatten, Dropout)({})
ARRAY_NAMES.register_handler(
    Backbone, TransformerBlock, CausalAttention, OneHot, ExpressionActivation, *ACTIVATIONS.values()
)({})


def encode_npz(run: Run) -> bytes:
    if run.custom.model:  # the file describes the layers by the settings `hidden` and `activation`
        run.custom.require_absent("The NumPy export")
    arrays = {
        "hidden": np.array(run.settings.hidden, str),
        "activation": np.array(run.settings.activation),
        "output": np.array(run.settings.output),
    }
    if isinstance(run.task, RegressionTask):
        arrays |= {name: np.array(getattr(run.task, name)) for name in ("target_name", "target_mean", "target_std")}
    elif isinstance(run.preprocessor, TextPreprocessor):
        arrays["vocabulary"] = np.array(list(run.preprocessor.vocabulary))
    else:
        arrays["classes"] = np.array(run.task.output_names)
    if isinstance(run.preprocessor, TabularPreprocessor):
        arrays |= {"inputs": np.array(run.preprocessor.feature_names), **run.preprocessor.get_scaling()}
    else:
        arrays["input_shape"] = np.array(run.preprocessor.input_shape)
    if isinstance(run.preprocessor, ImagePreprocessor) and run.preprocessor.mean:
        arrays |= {"means": np.array(run.preprocessor.mean), "scales": 1 / np.array(run.preprocessor.std)}
    if run.backbone:
        arrays |= {"backbone": np.array(run.backbone.name), "backbone_checksum": np.array(run.backbone.checksum)}
    np.savez(buffer := io.BytesIO(), **arrays, **_collect_layer_arrays(run.build_model()))
    return buffer.getvalue()


def _collect_layer_arrays(model: Module) -> dict[str, Array]:
    """Each name ends in the number of the latest layer with weights, counted from 1."""
    arrays: dict[str, Array] = {}
    number = 0
    for layer in model.iter_modules():
        if names := ARRAY_NAMES.get_handler(layer):
            number += "weights" in names.values()
            arrays |= {f"{names[key]}_{number}": array for key, array in layer.state_dict().items() if key in names}
    return arrays
