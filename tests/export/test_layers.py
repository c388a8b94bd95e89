"""Each layer type, on odd shapes, against onnxruntime and PyTorch."""

import numpy as np
import onnxruntime
import pytest
from onnx import helper

from nnstudio.export.formats import export_run
from nnstudio.export.numpy import ARRAY_NAMES
from nnstudio.export.onnx_graph import OnnxGraph
from nnstudio.export.onnx_layers import add_layer
from nnstudio.export.pytorch_layers import LayerWriter
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.backbone import Backbone
from nnstudio.nn.builder import find_spec_layers
from nnstudio.nn.layer_types import LAYER_TYPES
from nnstudio.nn.layers.activations import ACTIVATIONS, ReLU
from tests.export.helpers import create_pytorch_layer
from tests.helpers import raises_input_error, train_small_run

CASES = [
    ((7,), "5,res5,res3"),
    ((3, 7, 11), "conv5:3:same,pool,3"),
    ((3, 11, 7), "conv2:4:s3"),
    ((2, 8, 5), "conv3:5:same:s2,gap"),
    ((1, 2, 3), "conv3:7:same"),
    ((3, 9, 6), "res3,res5:s2,res5:s3,gap,res4"),
    ((3,), "none"),
    ((3,), "embed5,4,res3"),
    ((7,), "embed9,transformer3,transformer1"),
    ((1,), "embed5,transformer5"),
]
parametrize_models = pytest.mark.parametrize(
    ("input_shape", "hidden", "batch_norm"),
    [
        (*case, batch_norm)
        for case in CASES
        for batch_norm in (False, True)
        if not (batch_norm and "transformer" in case[1])
    ],
)


def create_model(input_shape, hidden, batch_norm):
    """Return a model whose parameters and running statistics are all random, and a batch for it."""
    rng = np.random.default_rng(0)
    is_text, layers = hidden.startswith(("none", "embed")), [] if hidden == "none" else hidden.split(",")
    model = Architecture(input_shape, layers, 4, "tanh", "softmax", batch_norm, is_text).build_model()
    for name, array in model.state_dict().items():
        array[...] = rng.uniform(0.5, 2, array.shape) if "var" in name else rng.normal(0, 0.3, array.shape)
        if name.endswith("num_batches_tracked"):
            array[...] = 20  # from the tenth batch on, the momentum is PyTorch's
    batch_shape = 5, np.prod(input_shape)
    return model, rng.integers(4, size=batch_shape) if is_text else rng.normal(size=batch_shape).astype(np.float32)


def run_onnx(model, x):
    graph = OnnxGraph()
    output = helper.make_empty_tensor_value_info(add_layer(graph, model, "x"))
    inputs = [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)]
    proto = helper.make_graph(graph.nodes, "test", inputs, [output], list(graph.initializers.values()))
    content = helper.make_model(proto, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
    return onnxruntime.InferenceSession(content).run(None, {"x": x})[0]


def test_the_cases_cover_every_layer_type():
    """The backbone is tested in test_images.py."""
    covered = {type(layer) for case in CASES for layer in find_spec_layers(create_model(*case, False)[0])}
    assert covered | {Backbone} >= {layer_type.module_type for layer_type in LAYER_TYPES.values()}


@parametrize_models
def test_every_format_takes_the_layers_and_onnxruntime_agrees(input_shape, hidden, batch_norm):
    model, x = create_model(input_shape, hidden, batch_norm)
    np.testing.assert_allclose(run_onnx(model, x), model.forward(x), atol=2e-5)
    compile(LayerWriter().format_layer(model, x.shape[1:]), "layers", "eval")
    for layer in model.iter_modules():
        assert set(dict(layer.named_parameters(recurse=False))) <= set(ARRAY_NAMES.get_handler(layer))


@pytest.mark.slow
@pytest.mark.parametrize("is_training", [True, False])
@parametrize_models
def test_outputs_gradients_and_running_statistics_match_pytorch(input_shape, hidden, batch_norm, is_training):
    torch = pytest.importorskip("torch")
    model, x = create_model(input_shape, hidden, batch_norm)
    module, tensor = (
        create_pytorch_layer(model, x.shape[1:]).train(is_training),
        torch.tensor(x, requires_grad=x.dtype.kind == "f"),
    )
    z, expected_z = model.train(is_training).forward(x), module(tensor)
    delta = np.random.default_rng(1).normal(size=z.shape).astype(np.float32)
    expected_z.backward(torch.tensor(delta))

    tolerances = {"rtol": 1e-3, "atol": 5e-5}
    np.testing.assert_allclose(z, expected_z.detach(), **tolerances)
    grad_input = model.backward(delta)
    if tensor.requires_grad:
        np.testing.assert_allclose(grad_input, tensor.grad, **tolerances)
    for name, parameter in model.named_parameters():
        np.testing.assert_allclose(parameter.grad, module.get_parameter(name).grad, err_msg=name, **tolerances)
    for name, buffer in model.named_buffers():
        np.testing.assert_allclose(buffer, module.get_buffer(name), err_msg=name, **tolerances)


@pytest.mark.parametrize("suffix", [".onnx", ".npz", ".py"])
def test_an_unknown_layer_type_raises(suffix, small_mnist, tmp_path, monkeypatch):
    class ClippedReLU(ReLU):
        pass

    run = train_small_run(small_mnist, activation="relu", epochs=1, learning_rate=0.01)
    monkeypatch.setitem(ACTIVATIONS, "relu", ClippedReLU)
    with raises_input_error("unsupported-layer", "ClippedReLU"):
        export_run(run, tmp_path / f"model{suffix}")
    assert not list(tmp_path.glob("model*"))
