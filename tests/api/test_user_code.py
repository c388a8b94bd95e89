import threading
import traceback

import numpy as np
import pytest
from safetensors import safe_open

import nnstudio as api
from nnstudio import nn
from nnstudio.lessons.goals.eligibility import find_run_problem

SETTINGS = {"epochs": 4, "batch_size": 32, "optimizer": "sgd", "learning_rate": 0.1, "l2": 0}


@pytest.fixture(scope="module")
def dataset():
    return api.load_dataset("points:xor")


def get_weights(run):
    return np.concatenate([array.ravel() for array in run.model.state_dict().values()])


class CarelessReLU(nn.Module):
    """Modifies its arguments, reuses its output array, and returns float64."""

    def forward(self, x):
        self.is_positive = x > 0
        x *= self.is_positive
        if np.shape(getattr(self, "output", None)) != x.shape:
            self.output = np.empty(x.shape)
        self.output[...] = x
        x[...] = np.nan
        return self.output

    def backward(self, grad_output):
        grad_output *= self.is_positive
        return grad_output.astype(float)


class AccumulatingLinear(nn.Module):
    def __init__(self, in_features, out_features):
        self.weight = nn.Parameter.from_shape((out_features, in_features))
        self.bias = nn.Parameter.from_shape((out_features,))

    def forward(self, x):
        self.x = x
        return x @ self.weight.data.T + self.bias.data

    def backward(self, delta):
        self.weight.grad += delta.T @ self.x
        self.bias.grad = delta.sum(axis=0)
        return delta @ self.weight.data


class CachingLoss(nn.Loss):
    def compute_value(self, z, y):
        z -= z.max(axis=1, keepdims=True)
        self.a = np.exp(z.astype(float)) / np.exp(z).sum(axis=1, keepdims=True)
        return -np.log((self.a * y).sum(axis=1))

    def compute_delta(self, z, y):
        return self.a - y


class RebindingSGD(nn.Optimizer):
    def step(self, gradient, learning_rate):
        self.parameters = self.parameters - np.float64(learning_rate) * gradient


def test_careless_code_trains_like_the_built_in_code(dataset):
    expected = api.train(dataset, hidden="8,8", activation="relu", **SETTINGS)
    model = nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 2))
    model(np.ones((1, 2), np.float32))  # allocates zeros, which are no choice of initial values
    np.testing.assert_array_equal(get_weights(api.train(dataset, model=model, **SETTINGS)), get_weights(expected))
    assert not model.layers[0].weight.data.any()

    model = nn.Sequential(
        AccumulatingLinear(2, 8), nn.ReLU(), CarelessReLU(), nn.Linear(8, 8), CarelessReLU(), nn.Linear(8, 2)
    )
    run = api.train(dataset, model=model, loss=CachingLoss(), **SETTINGS | {"optimizer": RebindingSGD})
    np.testing.assert_allclose(get_weights(run), get_weights(expected), atol=1e-5)
    np.testing.assert_allclose(run.history.drop(columns="seconds"), expected.history.drop(columns="seconds"), atol=1e-5)
    assert not {"hidden", "cost", "optimizer"} & run.settings.keys()


def test_given_values_and_dropout_rates_are_kept(dataset):
    model = nn.Sequential(nn.Linear(2, 3), nn.Dropout(0.5), AccumulatingLinear(3, 3), nn.Linear(3, 2))
    model.layers[0].weight.data[...] = 7
    model.layers[2].weight = nn.Parameter(np.zeros((3, 3)))
    first, _, second, third = api.train(dataset, model=model, init="large", epochs=1, learning_rate=1e-30).model.layers
    assert (first.weight.data == 7).all()
    assert np.abs([*first.bias.data, *second.weight.data.ravel()]).max() < 1e-20
    assert np.abs(third.weight.data).min() > 1e-3

    model = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Dropout(0.5), nn.Linear(8, 2))
    expected = api.train(dataset, hidden="8", activation="tanh", dropout=0.5, **SETTINGS)
    np.testing.assert_array_equal(get_weights(api.train(dataset, model=model, **SETTINGS)), get_weights(expected))


def test_no_instance_is_shared_between_training_and_evaluation():
    calls = []

    class Recorder(nn.Module):
        def forward(self, x):
            calls.append((self, threading.get_ident(), self.training, len(x)))
            return x

        def backward(self, grad_output):
            return grad_output

    rng, recorder = np.random.default_rng(0), Recorder()
    dataset = api.Dataset.from_arrays(rng.normal(size=(1500, 200)), rng.integers(0, 2, 1500))
    model = nn.Sequential(nn.Linear(200, 256), recorder, nn.Linear(256, 2))  # large enough to be sharded
    training = api.start_training(dataset, model=model, epochs=5, batch_size=1024, train_size=1024)
    while training.run.status in ("queued", "running"):
        if training.run.status == "running":
            training.run.predict(np.ones((1, 200)))
    training.wait().predict(np.ones((1, 200)))

    [trained] = {layer for layer, _, _, batch_size in calls if batch_size == 1024}
    trained_calls = [tuple(call) for layer, *call in calls if layer is trained]
    assert trained_calls == [(trained_calls[0][0], True, 1024)] * 5
    assert all(layer is not recorder for layer, *_ in calls)


def test_an_exception_keeps_its_traceback(dataset):
    class Failing(CarelessReLU):
        def backward(self, grad_output):
            return 1 / 0

    model = nn.Sequential(nn.Linear(2, 2), Failing())
    for train in (api.train, lambda *data, **keywords: api.start_training(*data, **keywords).wait()):
        with pytest.raises(ZeroDivisionError) as error:
            train(dataset, model=model)
        assert traceback.extract_tb(error.tb)[-1].line == "return 1 / 0"


class Center(nn.Module):
    def __init__(self):
        self.register_buffer("mean", np.zeros(1))

    def forward(self, x):
        if self.training:
            self.mean, self.scale = 0.9 * self.mean + 0.1 * x.mean(dtype=float), 1
        return x - self.mean

    def backward(self, grad_output):
        return grad_output * self.scale  # works only in training mode


def create_convolutional_model(activation=CarelessReLU):
    return nn.Sequential(nn.Conv2d(1, 3, 3), activation(), Center(), nn.Conv2d(3, 2, 2), nn.Flatten(), nn.Linear(18, 1))


def test_a_file_holds_no_code_and_loads_into_the_users_model(nnstudio, tmp_path):
    x = np.random.default_rng(0).random((80, 6, 6))
    dataset = api.Dataset.from_arrays(x, x[:, 2, 3])
    run = api.train(dataset, model=create_convolutional_model(), epochs=3)
    run.save("run.safetensors")
    with safe_open("run.safetensors", "numpy") as file:
        assert __name__ not in file.metadata()["nnstudio"]

    without_code = api.load_run("run.safetensors")
    assert without_code.history.equals(run.history)
    assert "load_run(path, model=...)" in without_code._repr_html_()
    with pytest.raises(api.InputError, match="Conv2d → CarelessReLU → Center"):
        without_code.predict(x)
    np.save("x.npy", x)
    nnstudio("predict --model run.safetensors x.npy", error_code="needs-code")
    nnstudio("export run.safetensors report.html")
    assert "written in Python" in find_run_problem(without_code._snapshot, dataset, 0)

    without_code.save("copy.safetensors")
    model = create_convolutional_model()
    np.testing.assert_array_equal(api.load_run("copy.safetensors", model=model).predict(x), run.predict(x))
    assert model.layers[2].mean == run.model.layers[3].mean != 0
    with pytest.raises(api.InputError, match="layer 3 is Tanh; in the run it is CarelessReLU"):
        api.load_run("run.safetensors", model=create_convolutional_model(nn.Tanh))


@pytest.mark.parametrize("is_sequential", [False, True])
def test_a_users_language_model(is_sequential):
    class Bigram(nn.Module):
        def __init__(self, size):
            self.table = nn.Parameter(np.zeros((size, size)))

        def forward(self, tokens):
            self.tokens = tokens if is_sequential else tokens[:, -1]
            return self.table.data[self.tokens]

        def backward(self, grad_output):
            np.add.at(self.table.grad, self.tokens, grad_output)

    settings = {"epochs": 5, "learning_rate": 0.2, "optimizer": "adam", "context": 4}
    run = api.train(api.Dataset.from_text("abcdefg " * 400), model=Bigram(10), loss=CachingLoss, **settings)
    assert run.generate("abc", 8, temperature=0) == "defg abc"


def test_a_scalar_parameter_in_a_bare_residual_branch_trains_and_loads(dataset, tmp_path):
    class Sine(nn.Activation):
        def __init__(self):
            self.frequency = nn.Parameter(1.0)

        def forward(self, x):
            self.x = x
            return np.sin(self.frequency.data * x)

        def backward(self, grad_output):
            grad_argument = grad_output * np.cos(self.frequency.data * self.x)
            self.frequency.grad = np.sum(grad_argument * self.x)
            return grad_argument * self.frequency.data

    model = nn.Sequential(nn.Linear(2, 4), nn.Residual(Sine()), nn.Linear(4, 2))
    nn.check_gradients(model, (2,))
    run = api.train(dataset, model=model, **SETTINGS)
    run.save(tmp_path / "run.safetensors")
    api.load_run(tmp_path / "run.safetensors", model=model)
    assert model.layers[1].branch.frequency.data == run.model.layers[1].branch.frequency.data != 1


def create_layer_with_list():
    layer = AccumulatingLinear(2, 2)
    layer.scales = [nn.Parameter([1.0])]
    return layer


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"model": nn.Linear(3, 2)}, "takes 3 features. The data has 2 input features, and needs 2 outputs"),
        ({"model": nn.Sequential(nn.Linear(2, 10**5), nn.Linear(10**5, 10**5), nn.Linear(10**5, 2))}, "^model: .* GB"),
        ({"model": nn.Linear(2, 5)}, r"returns shape \(2, 5\)"),
        ({"model": nn.Sequential(nn.Linear(2, 2), nn.ReLU)}, "must be an instance"),
        ({"model": create_layer_with_list()}, r"AccumulatingLinear\.scales would not be trained"),
        ({"model": nn.Linear(2, 2), "hidden": "8"}, "^hidden: .* cannot be combined with model"),
        ({"optimizer": RebindingSGD(np.zeros(1))}, "Pass the class itself"),
    ],
)
def test_unusable_code_is_refused(dataset, keywords, expected):
    with pytest.raises(api.InputError, match=expected):
        api.train(dataset, **keywords)
