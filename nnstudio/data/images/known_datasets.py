"""The class names of well-known image datasets whose files have numeric labels."""

from collections.abc import Collection
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

from nnstudio.data.examples import Examples


class KnownDataset(NamedTuple):
    title: str
    path_keywords: tuple[str, ...]  # all occur in the name of its file or directory
    classes: tuple[str, ...]
    first_label: int = 0
    label_prefixes: tuple[str, ...] = ()  # the first ten labels of each official file, which identify a renamed one

    @property
    def names_by_label(self) -> dict[str, str]:
        return {str(label): name for label, name in enumerate(self.classes, self.first_label)}


FASHION_CLASSES = (
    *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
    *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
)
EMNIST_MERGED_CLASSES = tuple(digits + ascii_uppercase + "abdefghnqrt")  # other small letters resemble their capitals
EMNIST_LETTERS = KnownDataset("EMNIST Letters", ("emnist", "letters"), tuple(ascii_lowercase), first_label=1)
KNOWN_DATASETS = (
    KnownDataset("Fashion-MNIST", ("fashion",), FASHION_CLASSES, label_prefixes=("9003027255", "9211614657")),
    EMNIST_LETTERS,
    KnownDataset("EMNIST Balanced", ("emnist", "balanced"), EMNIST_MERGED_CLASSES),
    KnownDataset("EMNIST ByMerge", ("emnist", "bymerge"), EMNIST_MERGED_CLASSES),
    KnownDataset("EMNIST ByClass", ("emnist", "byclass"), tuple(digits + ascii_uppercase + ascii_lowercase)),
)


def find_known_dataset(examples: Examples, path: Path) -> KnownDataset | None:
    """Identify `examples` by their first labels, or by the name of `path` and of its directory."""
    path_text = f"{path.absolute().parent.name} {path.name}".lower()
    label_prefix = "".join(examples.classes[index] for index in examples.targets[:10].tolist())
    for dataset in _list_compatible_datasets(examples):
        if label_prefix in dataset.label_prefixes or all(keyword in path_text for keyword in dataset.path_keywords):
            return dataset
    return None


def find_dataset_by_classes(examples: Examples, classes: Collection[str]) -> KnownDataset | None:
    """Return the dataset whose class names are a run's `classes`, if `examples` have its numeric labels instead."""
    if set(examples.classes) <= set(classes):
        return None
    return next((known for known in _list_compatible_datasets(examples) if set(classes) == set(known.classes)), None)


def _list_compatible_datasets(examples: Examples) -> list[KnownDataset]:
    if examples.images.shape[1:] != (28, 28):
        return []
    return [dataset for dataset in KNOWN_DATASETS if set(examples.classes) <= set(dataset.names_by_label)]
