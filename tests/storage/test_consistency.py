from copy import replace

import pytest

from nnstudio.data.dataset import DataSource, create_text_dataset
from nnstudio.storage.run_file import encode_run, load_run
from nnstudio.training.planning import plan_continuation
from nnstudio.training.transfer.weights import PRETRAINED
from tests.helpers import raises_input_error, train_small_run


@pytest.fixture(scope="module")
def text_dataset():
    return create_text_dataset(DataSource(), "the river ran past an old mill, and nobody saw it turn. " * 8)


@pytest.fixture(scope="module")
def text_run(text_dataset):
    return train_small_run(text_dataset, hidden="embed4,transformer1", context=4, cost="log-likelihood")


def reload_run(run, tmp_path, **changes):
    (path := tmp_path / "edited.safetensors").write_bytes(encode_run(replace(run, **changes)))
    return load_run(path)


def test_a_dense_run_cannot_claim_sequences_or_a_backbone(small_mnist, tmp_path):
    run = train_small_run(small_mnist)
    with raises_input_error("damaged-run", "split sizes"):  # its loss would be divided by the training set's size
        reload_run(run, tmp_path, split_sizes=replace(run.split_sizes, sequences=1))
    with raises_input_error("damaged-run", "backbone"):
        reload_run(run, tmp_path, backbone=PRETRAINED)


def test_a_language_model_must_agree_with_its_preprocessor(text_run, tmp_path):
    preprocessor = text_run.preprocessor
    assert reload_run(text_run, tmp_path).preprocessor == preprocessor
    with raises_input_error("damaged-run", "task and inputs"):
        reload_run(text_run, tmp_path, preprocessor=replace(preprocessor, vocabulary=preprocessor.vocabulary + "é"))
    with raises_input_error("damaged-run", "layers and inputs"):
        reload_run(text_run, tmp_path, preprocessor=replace(preprocessor, is_sequential=False))


def test_a_continuation_keeps_the_context_of_its_preprocessor(text_run, text_dataset):
    with raises_input_error("inapplicable-setting", "stays 4"):
        plan_continuation(text_dataset, text_run, {"context": 2})
