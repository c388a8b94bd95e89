"""Recognise the names of training, validation and test splits, and combine separately stored splits."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from nnstudio.data.readers.base import MissingLabelsError, ReadContext, ReadResult

SPLIT_NAME_PATTERNS = {"train": "train(?:ing)?", "validation": "val(?:id(?:ation)?)?|dev", "test": "test(?:ing)?"}

type SplitReader = Callable[[ReadContext], ReadResult]


def match_split_name(name: str) -> str | None:
    """Return the split that the whole of `name` denotes: "val" and "Training" match, but "test tubes" does not."""
    matches = (split for split, pattern in SPLIT_NAME_PATTERNS.items() if re.fullmatch(pattern, name, re.IGNORECASE))
    return next(matches, None)


def search_split_name(name: str) -> str | None:
    """Return the split that any word of `name` denotes, as in "mnist_test" or "trainingSet"."""
    words = (re.sub("(set|data|images)$", "", word) for word in re.findall("[a-z]+", name.lower()))
    return next(filter(None, map(match_split_name, words)), None)


def read_splits(readers: Mapping[str, SplitReader], context: ReadContext) -> ReadResult:
    """Call `readers`, which are keyed by split name. The first split determines how the later ones are read."""
    splits = [split for split in SPLIT_NAME_PATTERNS if split in readers]
    if context.options.as_stored and len(splits) > 1:
        splits = [split for split in splits if split != "validation"]
    first_result = readers[splits[0]](context)
    later_results = {}
    for split in splits[1:]:
        with suppress(MissingLabelsError):
            result = readers[split](context.for_later_split(first_result))
            if result.examples.has_targets or not context.requires_labels:
                later_results[split] = result
        if split not in later_results:
            context.add_note(f"Its {split} split has no labels, and was left out.")

    if list(later_results) == ["validation"]:
        context.add_note("It has no test split, so its validation split serves as one.")
        later_results = {"test": later_results["validation"]}
    results = [first_result, *later_results.values()]
    examples = {split: result.examples for split, result in later_results.items()}
    return replace(
        first_result,
        validation=examples.get("validation"),
        test=examples.get("test"),
        files=tuple(file for result in results for file in result.files),
        segmented_numbers=tuple(number for result in results for number in result.segmented_numbers),
        id_column=None,
        row_numbers=None,
        embedded_drawings=None,
    )
