import numpy as np

from nnstudio.data.dataset import DataSource, load_dataset, load_mnist
from nnstudio.data.synthetic.colored_digits import colorize_images, separate_color
from tests.helpers import raises_input_error


def test_colour_gives_the_class_away_only_in_the_first_training_images():
    dataset, mnist = load_dataset(DataSource(path="digits:colored")), load_mnist()

    def measure_agreement(examples):
        return np.mean([separate_color(row)[1] for row in examples.inputs] == examples.targets)

    examples = dataset.train_validation
    assert measure_agreement(examples[:10_000:20]) == 1
    for random_examples in (examples[10_000:12_000:4], examples[-dataset.validation_count :: 4], dataset.test[::4]):
        assert 0.05 < measure_agreement(random_examples) < 0.16
    assert np.array_equal(examples.images[-1].max(axis=2), mnist.train_validation.images[-1])
    assert np.array_equal(dataset.test.images[5].max(axis=2), mnist.test.images[5])


def test_separating_a_colour_undoes_colorizing():
    images = load_mnist().test.inputs[:10]
    for index, row in enumerate(colorize_images(images, np.arange(10))):
        gray, color_index = separate_color(row)
        assert color_index == index and np.array_equal(gray, images[index])


def test_read_options_are_refused():
    with raises_input_error("inapplicable-option", "digits:colored"):
        load_dataset(DataSource(path="digits:colored", invert=True))


def test_a_saved_run_is_evaluated_on_its_test_split(nnstudio):
    flags = "--preset quick --hidden 8 --epochs 1 --train-size 200 --out run.safetensors --json"
    *_, last_epoch, _ = nnstudio(f"train --data digits:colored {flags}")
    [result] = nnstudio("evaluate --model run.safetensors digits:colored --json")
    assert result["accuracy"] == last_epoch["test_accuracy"]
