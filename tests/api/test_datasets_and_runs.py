import json
import os
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from safetensors.numpy import load_file
from threadpoolctl import threadpool_info, threadpool_limits

import nnstudio as api
from nnstudio.training.settings import SETTING_SPECS

SMALL = {"hidden": "8", "epochs": 15, "batch_size": 32, "learning_rate": 0.05}


def create_blobs(count=150):
    indices = np.arange(count) % 3
    return np.random.default_rng(0).normal(size=(count, 4)) + 6 * np.eye(4)[indices], indices


def create_frame():
    x, indices = create_blobs()
    frame = pd.DataFrame(x.round(3), columns=["length", "depth", "mass", "age"])
    frame.insert(1, "species", np.array(["Adelie", "Gentoo", "King"])[indices])
    frame["island"] = np.random.default_rng(1).choice(["north", "south"], len(x))
    frame.loc[7, "depth"] = np.nan
    return frame


def read_weights(path):
    return {name: tensor.tolist() for name, tensor in load_file(path).items() if name.startswith("layers.")}


def test_file_and_frame_give_the_weights_and_history_of_the_command_line(nnstudio, tmp_path):
    frame = create_frame()
    frame.to_csv("birds.csv", index=False)
    *epochs, _ = nnstudio(
        "train --data birds.csv --label-column species --hidden 8,4 --epochs 3 --dropout 0.1 "
        "--out cli.safetensors --json"
    )
    for data in ("birds.csv", frame):
        run = api.train(api.load_dataset(data, label_column="species"), hidden="8,4", epochs=np.int64(3), dropout=0.1)
        run.save("api.safetensors")
        assert read_weights("api.safetensors") == read_weights("cli.safetensors")
        expected = pd.DataFrame(epochs).drop(columns="seconds")
        pd.testing.assert_frame_equal(run.history.drop(columns="seconds"), expected, check_like=True)
    assert run.settings.keys() == SETTING_SPECS.keys()

    labels = [line["label"] for line in nnstudio("predict --model api.safetensors birds.csv --json")]
    features = frame.drop(columns="species")
    for x in (frame, features.iloc[:, ::-1], features.to_numpy(), features.to_dict("records"), "birds.csv"):
        assert run.predict(x).tolist() == labels
    assert run.predict(features.iloc[5]).tolist() == run.predict(features.iloc[5].tolist()).tolist() == labels[5:6]
    [expected] = nnstudio("evaluate --model cli.safetensors birds.csv --json")
    for result in (run.evaluate(), run.evaluate(frame), api.load_run("cli.safetensors").evaluate()):
        assert json.loads(json.dumps(result)) == expected | {"note": ""}


@pytest.mark.parametrize(
    "names", [[10, -1, 3], ["7", "007", "NA"], ["1", "2", "3"], ["a", "A", "a."], [0.5, 1.0, 1.5], [True, False, True]]
)
def test_predictions_have_the_type_of_the_labels_after_loading(names, tmp_path, home):
    x, indices = create_blobs()
    y = np.array(names)[indices]
    api.train(api.Dataset.from_arrays(x, y), **SMALL).save(tmp_path / "run.safetensors")
    predictions = api.load_run(tmp_path / "run.safetensors").predict(x).tolist()
    assert predictions == y.tolist()
    assert type(predictions[0]) is type(names[0])
    assert not home.exists()


def test_regression_predicts_in_the_units_of_the_target_and_scores_only_unseen_examples():
    x = np.random.default_rng(0).normal(size=(200, 2))
    y = 1000 + 50 * x[:, 0]
    run = api.train(
        api.Dataset.from_arrays(x[:150], y[:150], test_data=(x[150:], y[150:])), **SMALL | {"hidden": [], "epochs": 60}
    )
    np.testing.assert_allclose(run.predict([[1, 0], [-2, 5]]), [1050, 900], atol=3)
    assert run.history["test_accuracy"].isna().all()
    result = run.evaluate(x, y)
    assert (result["seen_count"], result["count"]) == (135, 65)
    assert result["r2"] > 0.99


def test_frames_as_x_keep_every_column():
    frame = create_frame().assign(id=range(150))
    run = api.train(api.Dataset.from_arrays(frame.drop(columns="species"), frame["species"]), **SMALL)
    assert run.model.layers[0].in_features == 7
    assert (run.predict(frame) == frame["species"]).all()


@pytest.mark.parametrize("shape", [(8, 8), (6, 10, 3), (3, 8, 8)])
def test_images_from_arrays_files_and_pillow_agree(shape, tmp_path):
    y = np.arange(60) % 2
    x = np.random.default_rng(0).integers(0, 100, (60, *shape), np.uint8)
    x[y == 1] += 100
    run = api.train(
        api.Dataset.from_arrays(x, y, handwriting=False),
        preset="quick",
        **SMALL | {"hidden": "16", "learning_rate": 0.01, "epochs": 100},
    )
    assert run.model.layers[0].in_features == x[0].size
    assert run.predict(x).tolist() == run.predict(x / 255).tolist() == y.tolist()
    image = Image.fromarray(np.moveaxis(x[1], 0, -1) if shape[0] == 3 else x[1])
    image.save(tmp_path / "image.png")
    for same_image in (x[1], image, [tmp_path / "image.png"]):
        np.testing.assert_allclose(run.predict_proba(same_image), run.predict_proba(x)[1:2], atol=1e-5)


def test_language_model_continues_a_prompt():
    dataset = api.Dataset.from_text("abcdefg " * 400)
    run = api.train(dataset, preset="bigram", epochs=10, learning_rate=0.1)
    assert run.generate("abc", 8, temperature=0) == "defg abc"
    assert run.generate(length=40, temperature=2, seed=1) == run.generate(length=40, temperature=2, seed=1)
    assert run.evaluate()["loss"] == pytest.approx(run.metrics["test_loss"], rel=1e-4)
    with pytest.raises(api.InputError, match="generate"):
        run.predict("abc")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: api.train("points:xor", learning_rat=1), r"^learning_rat: .* Did you mean learning_rate\?"),
        (lambda: api.train("points:xor", batch_size=0), "^batch_size: "),
        (lambda: api.train("points:xor", patience=2, validation_size=0), "validation_size is 0"),
        (lambda: api.train("points:xor", label_column="a"), "Pass it to load_dataset"),
        (lambda: api.load_dataset("points:xor", task="regression"), r'load_dataset\("curve:sine"\)'),
        (lambda: api.load_dataset("points:xor", label_colum="a"), "Did you mean label_column"),
        (lambda: api.load_dataset(create_frame(), label_column="species", task="regression"), 'task="classification"'),
        (lambda: api.Dataset.from_arrays(np.eye(4), [0, 1, 0]), r"^y: it has shape \(3,\); expected \(4,\)"),
        (lambda: api.Dataset.from_arrays(np.eye(3), ["a", None, "b"]), r"y\[1\] is missing"),
        (lambda: api.Dataset.from_arrays([[1, np.inf], [0, 0]], [0, 1]), "row 0, column 1 is inf"),
        (lambda: api.train("points:xor", epochs=1).predict(np.eye(3)), "3 fields, but this run takes 2"),
    ],
)
def test_errors_name_keywords(call, expected):
    with pytest.raises(api.InputError, match=expected) as error:
        call()
    assert "--" not in str(error.value)


def test_files_are_not_overwritten_and_names_stay_text(tmp_path):
    path = tmp_path / "<img src=x>.csv"
    create_frame().to_csv(path, index=False)
    content, run = path.read_bytes(), api.train(api.load_dataset(path, label_column="species"), epochs=2)
    for write in (run.save, run.export):
        with pytest.raises(api.InputError):
            write(path)
    assert path.read_bytes() == content
    run.export(tmp_path / "history.csv")
    assert len(pd.read_csv(tmp_path / "history.csv")) >= 2
    html = run._repr_html_()
    assert "&lt;img src=x&gt;.csv" in html
    assert "<img" not in html
    assert html.count("stroke-dasharray") == 4


def test_an_interrupt_keeps_what_was_trained(request):
    # A shell starts a background job with SIGINT ignored.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )

    class InterruptingLoss(api.nn.losses.LogLikelihoodLoss):
        step_count = 0

        def compute_delta(self, z, y):
            self.step_count += 1
            if self.step_count == 50:
                signal.raise_signal(signal.SIGINT)
            return super().compute_delta(z, y)

    x, y = create_blobs()
    with threadpool_limits(2, "blas"):
        expected = threadpool_info()
        run = api.train(api.Dataset.from_arrays(x, y), loss=InterruptingLoss(), **SMALL | {"epochs": 1000})
        assert run.predict(x).tolist() == y.tolist()
        assert threadpool_info()[: len(expected)] == expected
    assert run.status == "stopped"
    assert 5 < len(run.history) < 20
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_background_training_gives_the_same_weights():
    training = api.start_training("points:xor", epochs=3, paused=True)
    assert training.run.history.empty
    expected = api.train("points:xor", epochs=3).model.parameter_vector
    np.testing.assert_array_equal(training.wait().model.parameter_vector, expected)


SCRIPT = """
import sys
import nnstudio
assert "numpy" not in sys.modules
import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits
from nnstudio import nn
assert not {"pydantic", "pandas", "scipy"} & sys.modules.keys()
from nnstudio.parallel import data_parallel

print("started")
data_parallel.MIN_WORK_FOR_PROCESSES = 0
threadpool_limits(2, "blas")
expected = np.geterr(), threadpool_info()
x = np.random.default_rng(0).random((300, 16, 16))
dataset = nnstudio.Dataset.from_arrays(x, np.arange(300) % 2, verbose=False)
run = nnstudio.train(dataset, hidden="conv16:5,pool", epochs=5)
assert len(run.predict(x)) == 300
assert np.geterr() == expected[0] and all(pool in threadpool_info() for pool in expected[1])
assert "PySide6" not in sys.modules
"""


def test_a_script_needs_no_main_guard_and_leaves_the_process_as_it_was(tmp_path, home):
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    result = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "started\n", "")
    assert [path.name for path in tmp_path.iterdir()] == ["script.py"]
