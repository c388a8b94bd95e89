"""Parses numbers and layer lists as users type them. Ambiguous text raises `ValueError`."""

import re
from collections.abc import Sequence
from itertools import groupby
from unicodedata import normalize

from nnstudio.data.preprocessing.tabular import ENGINEERED_FEATURES
from nnstudio.errors import InputError
from nnstudio.nn.layer_spec import MIN_WRITTEN_REPEATS, parse_layer

MAX_LAYERS = 100
THOUSANDS_SEPARATOR = r"[,. \xa0\u202f']"


def normalize_number(text: str, is_integer: bool) -> str:
    """Remove an integer's thousands separators, or turn a decimal comma into a point."""
    if is_integer:
        if re.fullmatch(rf"[1-9]\d{{0,2}}({THOUSANDS_SEPARATOR}\d{{3}})+", text):
            return re.sub(r"\D", "", text)
        return str(int(float(text))) if re.fullmatch(r"\d+e\d", text) else text
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{text} could mean {text.replace(',', '')} or {text.replace(',', '.')}: write one of those")
    return text.replace(",", ".")


def split_layer_list(text: str) -> list[str]:
    """Split text such as "conv20:5,pool,100", "100x30" or "none" into one word for each layer."""
    text = re.sub(r"\s*\*\s*", "*", text.strip().lower())
    if text == "none":
        return []
    if ambiguous := re.match(r"([1-9]),([1-9]\d\d)\b", text):
        first, second = ambiguous.groups()
        raise ValueError(f"{ambiguous[0]} could be one layer or two: write {first}{second} or {first}x{second}")
    # No layer is written as 024, so 1,024 is one number.
    text = re.sub(rf"(?<=\d){THOUSANDS_SEPARATOR}(?=0\d\d\b)", "", text)
    text = re.sub(r":(\d+)[x×]\1(?!\d)", r":\1", text)  # conv20:5x5 is conv20:5
    if re.search(r":\d+[x×]\d(?!\d)", text):
        raise ValueError("kernels are square: write conv20:5 for 20 maps with kernels of 5×5")
    return re.split(r"\s*[,;x×]\s*|\s+", text)


def expand_repeats(words: Sequence[object]) -> list[object]:
    """Replace each word such as "64*40" by that many copies of its layer."""
    layers: list[object] = []
    for word in words:
        match = re.fullmatch(r"(.+)\*(\d{1,9})", str(word).strip())
        if match and not 1 <= int(match[2]) <= MAX_LAYERS:
            raise ValueError(f"{match[0][:30]} repeats a layer {int(match[2]):,} times; the range is 1 to {MAX_LAYERS}")
        layers += [match[1]] * int(match[2]) if match else [word]
    return layers


def normalize_layer(word: object) -> int | str:
    """Return a dense layer as its unit count, and any other layer in its canonical spelling."""
    try:
        return parse_layer(str(word).strip().lower()).to_setting()
    except InputError as error:
        raise ValueError(error.reason) from error  # so that pydantic adds the name of the setting


def format_layers(hidden: Sequence[int | str]) -> str:
    """Return text that `split_layer_list` parses back to `hidden`."""
    words = []
    for layer, copies in groupby(hidden):
        count = len(list(copies))
        words += [f"{layer}*{count}"] if count >= MIN_WRITTEN_REPEATS else [str(layer)] * count
    text = ",".join(words) or "none"
    return text.replace(",", "x", 1) if re.match(r"\d,\d{3}\b", text) else text


def normalize_engineered_features(text: str) -> str:
    """Convert text such as "x1^2, x1*x2" or "x₁²+x₂²" to keys of `ENGINEERED_FEATURES`."""
    plain = re.sub(r"(x[12])\^?2", r"\1\1", normalize("NFKC", text).replace("*", ""))
    words = set(re.findall(r"[^\s,;+]+", plain)) - {"none"}
    if unknown := words - set(ENGINEERED_FEATURES):
        raise ValueError(f"there is no “{min(unknown)[:20]}”. Choose from: {', '.join(ENGINEERED_FEATURES)}, or none")
    return " ".join(word for word in ENGINEERED_FEATURES if word in words) or "none"


def split_outside_brackets(text: str) -> list[str]:
    """Split `text` at the commas outside brackets, so that max(0, 1-z) stays one value."""
    values, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and depth <= 0:
            values.append("")
        else:
            values[-1] += character
    return [value.strip() for value in values if value.strip()]
