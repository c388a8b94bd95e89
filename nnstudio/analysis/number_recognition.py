"""The prediction for a handwritten number, and the test of whether a run classifies digits."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.synthetic.pen_styles import DIGITS, list_reference_digits
from nnstudio.handwriting.segmentation.punctuation import contains_ambiguous_point, contains_operator
from nnstudio.handwriting.segmentation.segmenter import SegmentedNumber
from nnstudio.tasks.classification import ClassPredictions
from nnstudio.training.evaluation import evaluate_classes
from nnstudio.training.run import Run

MIN_DIGIT_ACCURACY = 0.6  # on the reference digits; a run that reaches it counts as a digit classifier
MIN_DIGIT_OUTPUT = 0.35  # an ambiguous digit splits its probability between two classes, and a non-digit among ten
NO_DIGIT_MESSAGE = "sees no digit"
NUMBER_PATTERN = re.compile(r"-?\d*\.?\d+")


@dataclass(frozen=True, eq=False)
class NumberPrediction:
    number: SegmentedNumber
    predictions: ClassPredictions  # one for each of its characters

    @property
    def text(self) -> str | None:
        """The lines of the number, separated by line breaks, or None if the model overflowed."""
        labels = [self.predictions.get_label(index) for index in range(len(self.predictions.class_indices))]
        if None in labels:
            return None
        label_by_character, prefixes = dict(zip(self.number.characters, labels, strict=True)), self.number.prefixes
        return "\n".join(
            "".join(f"{prefixes.get(character, '')}{label_by_character[character]}" for character in line)
            for line in self.number.lines
        )

    @property
    def warning(self) -> str:
        """Why the prediction is unreliable, or ""."""
        character_count = len(self.predictions.class_indices)
        positions = [index + 1 for index in range(character_count) if self.predictions.is_low_confidence(index)]
        if not any(self.predictions.outputs.max(axis=1) > MIN_DIGIT_OUTPUT) and positions:
            return NO_DIGIT_MESSAGE
        if len(positions) == 1:
            return f"not sure about mark {positions[0]}"
        if positions:
            return f"not sure about {len(positions)} marks"
        lines = self.number.lines
        is_number = all(map(NUMBER_PATTERN.fullmatch, (self.text or "").splitlines()))
        if not is_number or any(map(contains_operator, lines)):
            return "not sure this is one number"
        return "may have missed a decimal point" if any(map(contains_ambiguous_point, lines)) else ""

    @property
    def is_low_confidence(self) -> bool:
        return bool(self.warning)


def is_non_digit(run: Run, predictions: ClassPredictions, index: int = 0) -> bool:
    """Return whether `run` classifies handwritten digits, and no output for example `index` suggests one."""
    is_handwriting = isinstance(run.preprocessor, ImagePreprocessor) and run.preprocessor.is_handwriting
    return is_handwriting and _has_digit_classes(run) and bool(predictions.outputs[index].max() <= MIN_DIGIT_OUTPUT)


def is_digit_classifier(run: Run) -> bool:
    """Return whether `run` recognises digits. Its class names do not tell: any classes may be numbered 0 to 9."""
    if not isinstance(run.preprocessor, ImagePreprocessor) or not _has_digit_classes(run):
        return False
    if run.source.path is None and run.split_sizes.train:  # trained on MNIST, whatever its accuracy
        return True
    digits = _render_reference_digits(run.preprocessor)
    return evaluate_classes(run, digits).correct_count >= MIN_DIGIT_ACCURACY * len(digits)


def _has_digit_classes(run: Run) -> bool:
    return set(run.task.output_names) == set(DIGITS)


@lru_cache(maxsize=4)
def _render_reference_digits(preprocessor: ImagePreprocessor) -> Examples:
    labels, drawings = zip(*list_reference_digits(), strict=True)
    images = np.array([preprocessor.render_strokes(strokes) for strokes in drawings])
    return Examples(images, np.array(labels), DIGITS)
