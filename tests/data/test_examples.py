from dataclasses import replace

import numpy as np

from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.tabular import Column, TabularPreprocessor
from nnstudio.data.readers.base import ReadResult
from nnstudio.data.splits import split_examples
from tests.helpers import raises_input_error

PREPROCESSOR = TabularPreprocessor(columns=(Column(name="a"), Column(name="b")))
INPUTS = np.random.default_rng(0).normal(size=(50, 2))
REAL_VALUED = Examples(INPUTS, INPUTS.sum(axis=1))
RECTANGLES = Examples.from_labels(np.arange(24, dtype=np.uint8).reshape(4, 6), list("abab")).with_image_shape((2, 3))


def test_image_shape_survives_slicing_relabeling_and_concatenation():
    examples = Examples.concatenate([RECTANGLES[2:].with_classes(("b", "a")), RECTANGLES[:1]])
    assert examples.images[2].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert examples.targets.tolist() == [1, 0, 1]


def test_splits_must_have_the_same_image_shape():
    with raises_input_error("input-shape-mismatch", "3×2", "2×3"):
        split_examples(ReadResult(RECTANGLES, RECTANGLES.with_image_shape((3, 2))))


def test_real_valued_targets_stay_with_their_inputs_when_split():
    for result in (ReadResult(REAL_VALUED), ReadResult(REAL_VALUED[:40], REAL_VALUED[40:])):
        splits = split_examples(replace(result, preprocessor=PREPROCESSOR))
        assert (len(splits.train_validation), len(splits.test)) == (40, 10)
        examples = Examples.concatenate([splits.train_validation, splits.test])
        assert np.array_equal(examples.targets, examples.inputs.sum(axis=1))
        assert sorted(examples.targets) == sorted(REAL_VALUED.targets)


def test_digest_depends_on_real_valued_targets():
    assert REAL_VALUED.digest == REAL_VALUED[:].digest != Examples(INPUTS, REAL_VALUED.targets + 0.01).digest


def test_only_examples_without_labels_lack_targets():
    assert REAL_VALUED.has_targets and RECTANGLES.has_targets
    assert not Examples.from_inputs(INPUTS).has_targets


def test_summary_omits_classes_for_real_valued_targets():
    dataset = Dataset(DataSource(path="line.csv"), REAL_VALUED[:40], REAL_VALUED[40:], PREPROCESSOR)
    assert dataset.format_summary() == "line.csv: 50 rows of 2 features, for regression"
