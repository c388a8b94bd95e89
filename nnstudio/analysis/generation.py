"""A language model at work: its probabilities for the next character, and text sampled from them."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from nnstudio.data.preprocessing.text import TextPreprocessor
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array
from nnstudio.nn.functional.probabilities import softmax
from nnstudio.training.run import Run

MAX_TEMPERATURE, MAX_LENGTH = 10, 1_000_000


class LanguageModel:
    """A run's network, for one thread."""

    def __init__(self, run: Run) -> None:
        if not isinstance(run.preprocessor, TextPreprocessor):
            message = f"This needs a run that was trained on text, and this run's task is {run.task.name}."
            raise InputError(message, code="wrong-task")
        self.preprocessor, self.model = run.preprocessor, run.build_model()

    def compute_logits(self, prompt: str) -> Array:
        """Return z for the character after `prompt`, of shape (vocabulary_size,). The layers keep their caches."""
        return self.compute_window_logits(self.preprocessor.arrange_prompt(prompt))

    def compute_window_logits(self, window: Array) -> Array:
        """Return z for the character after `window`, a raw input of shape (1, length)."""
        with np.errstate(all="ignore"):
            z = self.model.forward(self.preprocessor.transform(window))
        return np.nan_to_num(z.reshape(-1, z.shape[-1])[-1].astype(np.float64), posinf=1e30, neginf=-1e30)

    def iter_characters(self, prompt: str, temperature: float, rng: np.random.Generator) -> Iterator[str]:
        """Yield characters without end. Each is sampled, and then joins the prompt. The unknown token is never one."""
        vocabulary = self.preprocessor.vocabulary
        while True:
            probabilities = apply_temperature(self.compute_logits(prompt)[1:], temperature)
            character = vocabulary[1 + rng.choice(len(probabilities), p=probabilities)]
            prompt = (prompt + character)[-self.preprocessor.context :]
            yield character


def apply_temperature(z: Array, temperature: float) -> Array:
    """Return softmax(z / temperature). Below 1 it favours the likeliest character, and 0 always chooses it."""
    if temperature == 0:
        return (np.arange(len(z)) == z.argmax()).astype(np.float64)
    with np.errstate(over="ignore"):
        return softmax((z - z.max()) / temperature)


def generate_text(run: Run, prompt: str, length: int, temperature: float = 1, seed: int | None = None) -> str:
    """Return `length` characters that continue `prompt`."""
    if not 0 <= temperature <= MAX_TEMPERATURE:
        raise InputError(
            f"should be from 0 to {MAX_TEMPERATURE}, not {temperature}.", "temperature", code="invalid-value"
        )
    if not 1 <= length <= MAX_LENGTH:
        raise InputError(f"should be from 1 to {MAX_LENGTH:,}, not {length:,}.", "length", code="invalid-value")
    if seed is not None and seed < 0:
        raise InputError(f"should be at least 0, not {seed}.", "seed", code="invalid-value")
    characters = LanguageModel(run).iter_characters(prompt, temperature, np.random.default_rng(seed))
    return "".join(islice(characters, length))
