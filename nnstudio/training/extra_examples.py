"""Synthetic digits, non-digits and the user's drawings, which are added to the training split only."""

from collections.abc import Iterator

import numpy as np

from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.data.synthetic.non_digits import NO_CLASS, generate_non_digits
from nnstudio.data.synthetic.pen_styles import generate_pen_style_digits
from nnstudio.training.run import Run


def generate_extra_examples(run: Run, dataset: Dataset, rng: np.random.Generator) -> Iterator[Examples]:
    """Yield small sets of examples, labelled with the classes of `dataset`."""
    sizes = run.split_sizes
    if sizes.pen_styles:
        yield from generate_pen_style_digits(sizes.pen_styles, rng)
    if sizes.drawings and dataset.drawings:
        yield dataset.drawings[np.arange(sizes.drawings) % len(dataset.drawings)]
    if sizes.scribbles:
        for pixels in generate_non_digits(sizes.scribbles, sizes.select_examples(dataset)["train"], rng):
            yield Examples(pixels, np.full(len(pixels), NO_CLASS), dataset.classes)
