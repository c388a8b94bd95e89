"""What a language model computes inside: its attention, its embeddings, and its loss on each character."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from nnstudio.analysis.generation import LanguageModel
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.text import PADDING, convert_to_tokens, encode_text
from nnstudio.nn.arrays import Array
from nnstudio.nn.functional.probabilities import softmax
from nnstudio.nn.layers.attention import CausalAttention
from nnstudio.nn.layers.embedding import Embedding
from nnstudio.nn.layers.linear import Linear

MAX_BATCH_CHARACTERS = 2048


@dataclass(frozen=True)
class AttentionStep:
    """The arithmetic of one head at one position. Each array but `query` has a row for each position up to it."""

    query: Array
    keys: Array
    values: Array

    @property
    def products(self) -> Array:
        return self.keys @ self.query

    @property
    def scores(self) -> Array:
        return self.products / sqrt(len(self.query))

    @property
    def weights(self) -> Array:
        return softmax(self.scores)

    @property
    def weighted_values(self) -> Array:
        return self.weights[:, None] * self.values


@dataclass(frozen=True)
class PromptTrace:
    tokens: Array  # (length,)
    outputs: list[Array]  # of each of the model's layers, without the batch axis
    attention: list[Array]  # for each block: q, k and v, of shape (3, heads, length, d)

    def get_step(self, block_index: int, head_index: int, position: int) -> AttentionStep:
        q, k, v = self.attention[block_index][:, head_index, : position + 1]
        return AttentionStep(q[position], k, v)


def trace_prompt(language_model: LanguageModel, prompt: str) -> PromptTrace:
    """Return the values of one forward pass on `prompt`, with 0 in place of any that is not finite."""
    preprocessor, model = language_model.preprocessor, language_model.model
    x = tokens = preprocessor.transform(preprocessor.arrange_prompt(prompt))
    outputs = []
    with np.errstate(all="ignore"):
        for layer in model.layers:
            x = layer.forward(x)
            outputs.append(_copy_finite(x[0]))
    layers = [module for module in model.iter_modules() if isinstance(module, CausalAttention)]
    attention = [_copy_finite(np.stack([layer.q[0], layer.k[0], layer.v[0]])) for layer in layers]
    return PromptTrace(tokens[0], outputs, attention)


def compute_character_losses(language_model: LanguageModel, passage: Examples) -> Array:
    """Return −ln p for each character of `passage`, which is cut into windows as in an evaluation."""
    preprocessor, losses = language_model.preprocessor, []
    windows, batch_size = preprocessor.arrange_examples(passage), MAX_BATCH_CHARACTERS // preprocessor.context
    for start in range(0, len(windows), batch_size):
        batch = windows[start : start + batch_size]
        targets = batch.targets.ravel()
        with np.errstate(all="ignore"):
            z = language_model.model.forward(preprocessor.transform(batch.inputs)).reshape(len(targets), -1)
            label_logits = z[np.arange(len(z)), convert_to_tokens(targets, preprocessor.vocabulary)]
            losses.append((np.logaddexp.reduce(z, axis=1) - label_logits)[targets != PADDING])
    return np.concatenate(losses)


def compute_pair_probabilities(language_model: LanguageModel, characters: str) -> Array:
    """Return a bigram's probability of each token (a column) after each of `characters` (a row)."""
    tokens = language_model.preprocessor.transform(encode_text(characters)[:, None])
    with np.errstate(all="ignore"):
        return softmax(_copy_finite(language_model.model.forward(tokens)))


def project_embeddings(language_model: LanguageModel, tokens: Array) -> Array:
    """Return the first two principal components of the vectors of `tokens`, of shape (len(tokens), 2).

    Without an embedding, a token's vector is the weights from its one-hot input at the last position.
    """
    layer = next(module for module in language_model.model.iter_modules() if isinstance(module, Embedding | Linear))
    weights, size = layer.weight.data, len(language_model.preprocessor.vocabulary)
    vectors = _copy_finite((weights if isinstance(layer, Embedding) else weights.T[-size:])[tokens])
    left, singular_values, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    points = left[:, :2] * singular_values[:2]
    points *= np.where((points**3).sum(axis=0) < 0, -1, 1)  # an axis's sign is arbitrary, and would flip in training
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def _copy_finite(values: Array) -> Array:
    return np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
