"""A set of examples: inputs, targets and, for classification, the class names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Protocol

import numpy as np

from nnstudio.data.images.channels import convert_rows_to_images
from nnstudio.data.labels import are_codes, normalize_class_name, sort_naturally
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array

MAX_CLASSES = 1000
MAX_LISTED_CLASSES = 12


class ExampleSequence(Protocol):
    """`Examples`, or an object that creates them when it is indexed."""

    def __len__(self) -> int: ...

    def __getitem__(self, indices: slice | Array) -> Examples: ...


def sample_examples(examples: ExampleSequence, max_count: int) -> Examples:
    """Return a random subset of at most `max_count` examples, drawn with a fixed seed."""
    if len(examples) <= max_count:
        return examples[:]
    return examples[np.random.default_rng(0).choice(len(examples), max_count, replace=False)]


@dataclass(frozen=True, eq=False)
class Examples:
    """Inputs and their targets, before preprocessing.

    Attributes:
        inputs: Shape (example_count, value_count). An image is uint8, in (channels, height, width) order; 0 is black.
        targets: One for each example: an index into `classes`, a real value (float dtype), or integer 0 if unknown.
        classes: The class names. Empty if the targets are real-valued or unknown.
        image_shape: (height, width) if the inputs are images.
    """

    inputs: Array
    targets: Array
    classes: tuple[str, ...] = ()
    image_shape: tuple[int, int] | None = None

    @classmethod
    def from_labels(cls, inputs: Array, labels: Array | Sequence[object], may_merge: bool = True) -> Examples:
        """Create a class for each distinct name or number in `labels`. If `may_merge`, 7 and 7.0 are one class."""
        distinct_labels, targets = np.unique(np.asarray(labels), return_inverse=True)
        if len(distinct_labels) > MAX_CLASSES:
            raise InputError(
                f"it has {len(distinct_labels):,} different labels; the maximum is {MAX_CLASSES:,} classes.",
                code="too-many-classes",
            )
        raw_names = [str(label) for label in distinct_labels]
        names = tuple(map(normalize_class_name, raw_names))
        if len(set(names)) < len(names) and (not may_merge or are_codes(raw_names)):
            names = tuple(name.strip() for name in raw_names)
        return cls(inputs, targets, names).with_classes(sort_naturally(names))

    @classmethod
    def from_inputs(cls, inputs: Array) -> Examples:
        """Create examples whose targets are unknown."""
        return cls(inputs, np.zeros(len(inputs), np.intp))

    @classmethod
    def concatenate(cls, subsets: Sequence[Examples]) -> Examples:
        """Join `subsets` in order. The result has the classes and the image shape of the first."""
        first = subsets[0]
        if len(subsets) == 1:
            return first
        subsets = [
            subset if subset.classes == first.classes else subset.with_classes(first.classes) for subset in subsets
        ]
        return replace(
            first,
            inputs=np.concatenate([subset.inputs for subset in subsets]),
            targets=np.concatenate([subset.targets for subset in subsets]),
        )

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, indices: slice | Array) -> Examples:
        if isinstance(indices, np.ndarray) and indices.dtype.kind in "iu" and self.inputs.flags.c_contiguous:
            inputs = self.inputs.take(indices, axis=0)  # twice as fast as indexing, but it would copy strided inputs
        else:
            inputs = self.inputs[indices]
        return replace(self, inputs=inputs, targets=self.targets[indices])

    @property
    def has_targets(self) -> bool:
        return bool(self.classes) or self.targets.dtype.kind == "f"

    @property
    def images(self) -> Array:
        """The inputs as a view of shape (example_count, height, width) or, in colour, (…, height, width, 3)."""
        if self.image_shape is None:
            raise ValueError("image_shape is None, so these examples are not images")
        return convert_rows_to_images(self.inputs, self.image_shape)

    @property
    def channels(self) -> int:
        return 3 if self.images.ndim == 4 else 1

    def format_target(self, index: int) -> str:
        """Return the class name of example `index`, or its real value as text that `float` parses."""
        target = self.targets[index]
        return self.classes[target] if self.classes else f"{target:.{7 if abs(target) < 1e6 else 12}g}"

    def count_classes(self) -> Array:
        """Return the number of examples in each of `classes`."""
        return np.bincount(self.targets, minlength=len(self.classes)) if self.classes else np.zeros(0, np.intp)

    def take_sample(self, max_count: int) -> Examples:
        return self if len(self) <= max_count else sample_examples(self, max_count)

    def with_image_shape(self, image_shape: tuple[int, int]) -> Examples:
        return replace(self, image_shape=image_shape)

    def with_classes(self, classes: tuple[str, ...]) -> Examples:
        """Return the examples with their targets as indices into `classes`. Each keeps its class name."""
        if not classes and not self.classes:
            return self
        index_by_name = {name: index for index, name in enumerate(classes)}
        targets = np.array([index_by_name.get(name, -1) for name in self.classes], np.intp)[self.targets]
        if (targets < 0).any():
            unknown_name = self.classes[self.targets[targets.argmin()]]
            known_names = ", ".join(classes[:MAX_LISTED_CLASSES]) + (", …" if len(classes) > MAX_LISTED_CLASSES else "")
            raise InputError(
                f"it has a class “{unknown_name}”, which is not one of {known_names}.", code="unknown-class"
            )
        return replace(self, targets=targets, classes=classes)

    def rename_classes(self, new_names: Mapping[str, str]) -> Examples:
        return replace(self, classes=tuple(new_names.get(name, name) for name in self.classes))

    @cached_property
    def digest(self) -> str:
        """A hash of the inputs and targets in order. It does not depend on the order of `classes`."""
        targets = self.targets
        if self.classes:
            name_hashes = [sha256(name.encode("utf-8", "replace")).digest() for name in self.classes]
            targets = np.array(name_hashes, "S8")[targets]
        digest = sha256(np.ascontiguousarray(self.inputs).data)
        digest.update(np.ascontiguousarray(targets).data)
        return digest.hexdigest()[:32]
