import io

import numpy as np
import onnx
import onnxruntime
import pytest

from nnstudio.export.numpy import encode_npz
from nnstudio.export.onnx import encode_onnx
from nnstudio.export.pytorch import encode_pytorch_script
from nnstudio.nn.activation_list import create_activation
from nnstudio.nn.expressions.parser import FUNCTIONS
from nnstudio.training.evaluation import predict_classes
from tests.export.helpers import create_pytorch_layer
from tests.helpers import train_small_run

FORMULAS = [
    "z",
    "z*sigmoid(z)",
    "sin(z) - cos(2z)/2",
    "ln(1+exp(z+100)) - 100",  # overflows in float32
    "max(0,z)^2/4 + min(tanh(-z), 0.1)",
    "sqrt(abs(z)) + z*ln(abs(z))",  # blank pixels and zero biases give z = 0
]


def test_the_formulas_cover_every_function():
    assert [name for name in FUNCTIONS if f"{name}(" not in "".join(FORMULAS)] == []


@pytest.mark.parametrize("formula", FORMULAS)
def test_onnxruntime_gives_the_same_outputs(small_mnist, formula):
    run = train_small_run(small_mnist, hidden="conv2:5,pool,6", activation=formula, learning_rate=0.001, train_size=50)
    onnx.checker.check_model(model := encode_onnx(run), full_check=True)
    [outputs] = onnxruntime.InferenceSession(model).run(None, {"pixels": small_mnist.test.inputs / np.float32(255)})
    assert run.status == "finished"
    np.testing.assert_allclose(outputs, predict_classes(run, small_mnist.test.inputs).outputs, atol=1e-4)


def test_npz_and_script_hold_the_formula(small_mnist):
    run = train_small_run(small_mnist, hidden="4,3", activation="Z*sigmoid(z)", train_size=50)
    assert np.load(io.BytesIO(encode_npz(run)))["activation"] == "z*sigmoid(z)"
    script = encode_pytorch_script(run, "data.npz").decode()
    compile(script, "script.py", "exec")
    assert (script.count("class Activation("), script.count("    Activation(),")) == (1, 2)
    assert "z * torch.sigmoid(z)" in script


@pytest.mark.slow
@pytest.mark.parametrize("text", ["gelu", *FORMULAS])
def test_pytorch_gives_the_same_values_and_gradients(text):
    torch = pytest.importorskip("torch")
    activation, z = create_activation(text), np.float32([-3, -0.7, 0, 0.4, 2])
    tensor = torch.tensor(z, requires_grad=True)
    (a := create_pytorch_layer(activation, ())(tensor)).sum().backward()
    np.testing.assert_allclose(a.detach(), activation.forward(z), atol=1e-6)
    np.testing.assert_allclose(tensor.grad, activation.backward(np.ones_like(z)), atol=1e-6)
