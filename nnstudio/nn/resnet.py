"""ResNet-18 (He and others, 2016) without its classifier: from an image with values in [0, 1] to 512 features."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.nn.blocks import LayerContext, create_residual_block
from nnstudio.nn.containers import Sequential
from nnstudio.nn.layers.activations import ReLU
from nnstudio.nn.layers.batch_norm import BatchNorm
from nnstudio.nn.layers.conv2d import Conv2d
from nnstudio.nn.layers.normalize import Normalize
from nnstudio.nn.layers.overlapping_pooling import OverlappingMaxPool2d
from nnstudio.nn.layers.pooling import GlobalAveragePool
from nnstudio.nn.layers.residual import Residual
from nnstudio.nn.module import Module
from nnstudio.nn.parameter_vector import copy_state

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BLOCK_WIDTHS = (64, 64, 128, 128, 256, 256, 512, 512)  # two blocks in each of four stages
FEATURE_COUNT = BLOCK_WIDTHS[-1]


def build_resnet18() -> Sequential:
    """Return the layers in evaluation mode, with no weight allocated."""
    layers: list[Module] = [
        Normalize(IMAGENET_MEAN, IMAGENET_STD),
        Conv2d(3, 64, kernel_size=7, stride=2, padding=3, bias=False),
        BatchNorm(64),
        ReLU(),
        OverlappingMaxPool2d(),
    ]
    for input_width, width in pairwise((64, *BLOCK_WIDTHS)):
        context = LayerContext((input_width, 1, 1), ReLU, batch_norm=True)
        layers += [create_residual_block(context, width, stride=width // input_width), ReLU()]
    return Sequential(*layers, GlobalAveragePool()).eval()


def get_resnet18_tensors(network: Sequential) -> dict[str, Array]:
    """Return views of the values of `network`, by their names in PyTorch, such as "layer2.0.conv1.weight"."""
    return {
        f"{prefix}.{name}": array
        for prefix, layer in _iter_named_layers(network)
        for name, array in layer.state_dict().items()
        if name != "num_batches_tracked"
    }


def create_resnet18_state(tensors: Mapping[str, Array]) -> Array:
    """Return the read-only state vector that holds `tensors`, which have PyTorch's names. Others are ignored."""
    network = build_resnet18()
    for name, array in get_resnet18_tensors(network).items():
        np.copyto(array, tensors[name])
    state = copy_state(network)
    state.flags.writeable = False
    return state


def _iter_named_layers(network: Sequential) -> Iterator[tuple[str, Module]]:
    yield from zip(("conv1", "bn1"), network.layers[1:3], strict=True)
    for index, block in enumerate(layer for layer in network.layers if isinstance(layer, Residual)):
        names = ["conv1", "bn1", "relu", "conv2", "bn2", "downsample.0", "downsample.1"]
        layers = [*block.branch.layers, *(block.shortcut.layers if block.shortcut else ())]
        for name, layer in zip(names, layers, strict=False):
            yield f"layer{index // 2 + 1}.{index % 2}.{name}", layer
