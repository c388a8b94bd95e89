import json

import numpy as np
from scipy.special import expit

from nnstudio.storage.run_file import open_model
from nnstudio.training.evaluation import predict_classes
from tests.helpers import raises_input_error


def test_a_network2_model_gives_its_original_outputs(small_mnist, tmp_path):
    rng = np.random.default_rng(0)
    weights, biases = [rng.normal(size=(5, 784)), rng.normal(size=(10, 5))], [rng.normal(size=(n, 1)) for n in (5, 10)]
    model = {"sizes": [784, 5, 10], "weights": [w.tolist() for w in weights], "biases": [b.tolist() for b in biases]}
    (path := tmp_path / "net.json").write_text(json.dumps(model | {"cost": "CrossEntropyCost"}))
    expected = expit(weights[1] @ expit(weights[0] @ small_mnist.test.inputs.T / 256 + biases[0]) + biases[1])
    np.testing.assert_allclose(
        predict_classes(open_model(path), small_mnist.test.inputs).outputs, expected.T, atol=1e-5
    )
    path.write_text(json.dumps(model | {"sizes": [784, 6, 10], "cost": ""}))
    with raises_input_error("invalid-model", "net.json", "shapes"):
        open_model(path)
