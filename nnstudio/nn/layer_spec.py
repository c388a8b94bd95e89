"""A hidden layer as data: the name of its type and its keyword options. `conv20:5` is the text form of one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nnstudio.errors import InputError
from nnstudio.nn.layer_types import LAYER_TYPES, LayerType

MIN_WRITTEN_REPEATS = 5  # fewer equal layers are written out, and not as in 64*5


@dataclass(frozen=True)
class LayerSpec:
    """Options that are omitted take their defaults. An unknown type, an unknown option or a bad value raises."""

    type_name: str
    options: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.type_name not in LAYER_TYPES:
            message = f"“{self.type_name[:30]}” is not a layer type. Choose from: {', '.join(LAYER_TYPES)}."
            raise InputError(message, code="unknown-layer", setting="hidden")
        defaults = {option.name: option.default for option in self.layer_type.options}
        if unknown_names := self.options.keys() - defaults.keys():
            message = f"{self.type_name} has no option “{min(unknown_names)[:30]}”."
            raise InputError(message, code="unknown-layer-option", setting="hidden")
        object.__setattr__(self, "options", defaults | dict(self.options))
        for option in self.layer_type.options:
            value = self.options[option.name]
            if not isinstance(value, int) or not option.minimum <= value <= option.maximum:
                text = f"{value:,}" if isinstance(value, int) else repr(value)[:30]
                message = f"a layer's {option.label} should be from {option.minimum} to {option.maximum:,}, not {text}."
                raise InputError(message, code="layer-option-out-of-range", setting="hidden")
        if problem := self.layer_type.find_option_problem(**self.options):
            raise InputError(problem, code="layer-option-mismatch", setting="hidden")

    def __hash__(self) -> int:
        return hash((self.type_name, *self.options.values()))

    def __str__(self) -> str:
        changed = [option for option in self.layer_type.options if self.options[option.name] != option.default]
        suffixes = "".join(option.suffix.format(self.options[option.name]) for option in changed)
        return self.layer_type.template.format_map(self.options) + suffixes

    @property
    def layer_type(self) -> LayerType:
        return LAYER_TYPES[self.type_name]

    def to_setting(self) -> int | str:
        """Return the entry of the `hidden` setting: the unit count of a dense layer, or else the text form."""
        text = str(self)
        return int(text) if text.isdecimal() else text

    def to_dict(self) -> dict[str, int | str]:
        return {"type": self.type_name, **self.options}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> LayerSpec:
        return cls(str(fields.get("type", "")), {name: value for name, value in fields.items() if name != "type"})


def parse_layer(layer: object) -> LayerSpec:
    """Return the spec of one layer, such as 100, "conv20:5" or "pool". A `LayerSpec` is returned as it is."""
    if isinstance(layer, LayerSpec):
        return layer
    text = str(layer).strip().lower()
    for layer_type in LAYER_TYPES.values():
        if (options := _match_options(text, layer_type)) is not None:
            return LayerSpec(layer_type.name, options)
    raise InputError(
        f"“{text[:30]}” is not a layer. Write a number of units, conv20:5 for 20 maps with kernels of 5×5 (add :same "
        "to pad, or :s2 for a stride of 2), pool, res64, gap or resnet18.",
        code="unknown-layer",
        setting="hidden",
    )


def _match_options(text: str, layer_type: LayerType) -> dict[str, int] | None:
    """Return the options that `text` gives, or None if it is not of `layer_type`. Suffixes may be in any order."""
    groups = {option.name: f"(?P<{option.name}>[0-9]{{1,9}})" for option in layer_type.options}
    options = {}
    for option in layer_type.options:
        if option.suffix and (match := re.search(option.suffix.format(groups[option.name]) + "(?=:|$)", text)):
            options[option.name] = int(match.groupdict().get(option.name, 1))
            text = text[: match.start()] + text[match.end() :]
    match = re.fullmatch(layer_type.template.format_map(groups), text)
    return match and options | {name: int(digits) for name, digits in match.groupdict().items()}
