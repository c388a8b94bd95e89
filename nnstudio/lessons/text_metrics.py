"""The metrics of a language model that a claim can name. Each is NaN for a run that it does not apply to."""

from math import nan

import numpy as np

from nnstudio.analysis.generation import generate_text
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.text import TextPreprocessor, decode_text, encode_text
from nnstudio.data.synthetic.texts import DIGIT_COUNT
from nnstudio.nn.functional.probabilities import softmax
from nnstudio.nn.layers.transformer import TransformerBlock
from nnstudio.tasks.next_token import count_pairs
from nnstudio.training.evaluation import compute_run_logits
from nnstudio.training.run import Run

GENERATED_LENGTH = 2000  # in characters


def measure_pair_table_distance(run: Run, training: Examples) -> float:
    """Return the fraction of probability that a model with a context of 1 puts elsewhere than the pair counts do.

    This is the total variation distance of each row of the table, weighted by how often that row's character occurs.
    """
    preprocessor = run.preprocessor
    if not isinstance(preprocessor, TextPreprocessor) or preprocessor.context != 1:
        return nan
    counts = count_pairs(training, preprocessor.vocabulary)
    z = compute_run_logits(run, encode_text(preprocessor.vocabulary)[:, None]).reshape(counts.shape)
    expected_counts = softmax(z) * counts.sum(axis=1, keepdims=True)
    return float(np.abs(expected_counts - counts).sum() / (2 * counts.sum()))


def measure_new_item_fraction(run: Run, training: Examples, temperature: float) -> float:
    """Return the fraction of the lines that `run` generates that are not lines of `training`."""
    if not isinstance(run.preprocessor, TextPreprocessor):
        return nan
    *items, _ = generate_text(run, "", GENERATED_LENGTH, temperature, seed=0).split("\n")  # the last is incomplete
    known_items = set(decode_text(training.targets).split("\n"))
    return sum(item not in known_items for item in items) / len(items) if items else nan


def measure_mirror_attention(run: Run, examples: Examples) -> float:
    """On `text:reverse`, return the mean attention that a reversed digit's prediction pays to the digit to copy.

    Of several heads, it is that of the head that pays the most. The context must hold a whole line.
    """
    model = run.build_model()
    blocks = [module for module in model.iter_modules() if isinstance(module, TransformerBlock)]
    if run.source.text_name != "reverse" or not blocks or run.settings.context <= 2 * DIGIT_COUNT:
        return nan
    windows = run.preprocessor.arrange_examples(examples)
    model.forward(run.preprocessor.transform(windows.inputs[windows.inputs[:, 0] == ord("\n")]))
    offsets = np.arange(DIGIT_COUNT)
    queries, keys = DIGIT_COUNT + 1 + offsets, DIGIT_COUNT - offsets  # position 0 is the newline before the line
    return max(float(block.attention.a[:, :, queries, keys].mean(axis=(0, 2)).max()) for block in blocks)
