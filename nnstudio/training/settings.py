"""Every setting, declared once. The form, its tooltips, the flags and the checks all derive from here."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator, model_validator

from nnstudio.data.preprocessing.text import MAX_CONTEXT
from nnstudio.errors import InputError, convert_validation_error, suggest_alternatives
from nnstudio.nn.activation_list import format_activation, normalize_activation_text
from nnstudio.nn.cost_list import COST_NAMES, find_cost, format_cost, normalize_cost_text
from nnstudio.nn.initializers import INITIALIZERS
from nnstudio.nn.layers.activations import ACTIVATIONS
from nnstudio.nn.optimizers import OPTIMIZERS
from nnstudio.nn.outputs import OUTPUTS
from nnstudio.nn.schedules import SCHEDULES
from nnstudio.training.overrides import Override, format_overrides, parse_overrides
from nnstudio.training.setting_syntax import (
    MAX_LAYERS,
    expand_repeats,
    format_layers,
    normalize_engineered_features,
    normalize_layer,
    normalize_number,
    split_layer_list,
)

MAX_COUNT = 1_000_000_000
# These apply only if the preprocessor lists them in `supported_settings`.
IMAGE_SETTINGS = ("distortion", "random_flip", "random_shift", "pen_styles", "scribbles", "my_drawings")
MNIST_SETTINGS = ("pen_styles", "scribbles")  # these generate images with MNIST's conventions
FORMULA_SETTINGS = ("activation", "cost")  # these take a formula as well as their choices
SETTING_ALIASES = {"loss": "cost"}


@dataclass(frozen=True)
class SettingSpec:
    label: str
    help: str
    choices: Collection[str] = ()
    section: str = ""  # the collapsible section of the form; empty means always visible
    format_choice: Callable[[str], str] = str.capitalize  # from a value to its text on the screen


def _format_optimizer(name: str) -> str:
    return "SGD" if name == "sgd" else name.capitalize()


def to_flag_name(name: str) -> str:
    return name.replace("_", "-")


class Settings(BaseModel):
    """The defaults are the textbook network's, and fill in whatever a preset leaves out.

    A field's name is public, and must not be renamed: it is the setting's JSON key and widget name, and with dashes its
    flag and its key in presets and run files. The properties give parsed values under the code's own terms.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, alias_generator=to_flag_name, populate_by_name=True
    )

    hidden: Annotated[
        tuple[int | str, ...],
        SettingSpec(
            "Hidden layers",
            "The units in each hidden layer, such as 100,30, or none. More units can learn more shapes, and more "
            "layers can build shapes out of shapes. For images, conv20:5 slides 20 kernels of 5×5 over them, and "
            "pool halves the result, as in conv20:5,pool,100. conv32:3:same pads the image, conv32:4:s2 has a stride "
            "of 2, res64 is a residual block, gap averages each map, and 64*8 repeats a layer. For text, embed96 "
            "gives each character a vector, and transformer4 is a block with 4 heads.",
        ),
    ] = Field(default=(30,), max_length=MAX_LAYERS)
    context: Annotated[
        int,
        SettingSpec(
            "Context",
            "For text: how many of the preceding characters the network sees. Without hidden layers it sees one, and "
            "is a bigram. 0 is for other data.",
        ),
    ] = Field(default=0, ge=0, le=MAX_CONTEXT)
    activation: Annotated[
        str,
        SettingSpec(
            "Activation",
            "The nonlinear function that each hidden unit applies. Sigmoid and tanh saturate at both ends, where "
            "learning stalls. ReLU never saturates for positive inputs, leaky ReLU keeps a small gradient for "
            "negative ones too, and GELU is a smooth ReLU. It may also be a formula in z, such as z*sigmoid(z).",
            ACTIVATIONS,
            format_choice=format_activation,
        ),
    ] = "sigmoid"
    batch_norm: Annotated[
        bool,
        SettingSpec(
            "Batch normalisation",
            "Standardises the weighted inputs of every hidden layer over the batch, so that deep networks neither "
            "saturate nor explode. It needs batches of at least 2, and works best from 16.",
        ),
    ] = False
    cost: Annotated[
        str,
        SettingSpec(
            "Cost function (loss)",
            "The measure of error that training lowers. On the output that suits it, δ is simply a − y: quadratic "
            "(mse) suits linear, cross-entropy (bce: binary, for each output) sigmoid, and log-likelihood (nll, or "
            "categorical cross-entropy) softmax. For regression, absolute (mae) and huber resist outliers, and "
            "gaussian also predicts σ. It may also be a formula for one output's loss, in a, y, z and k, such as "
            "-y*(1-a)^2*ln(a).",
            COST_NAMES,
            format_choice=format_cost,
        ),
    ] = "cross-entropy"
    output: Annotated[
        str,
        SettingSpec(
            "Output",
            "What the last layer gives: a separate 0 to 1 for each class (sigmoid), probabilities that sum to 1 "
            "(softmax), or any number (linear). Choosing a cost chooses its usual output. Regression always uses "
            "linear.",
            OUTPUTS,
        ),
    ] = "sigmoid"
    optimizer: Annotated[
        str,
        SettingSpec(
            "Optimizer",
            "How a gradient becomes a step. SGD follows it, and likes rates of 0.1 to 3. Momentum keeps 0.9 of the "
            "last step, and likes a tenth of that. Adam evens out the steps of all weights, and likes about 0.001. "
            "Muon evens out the directions of each matrix's step, needs fewer steps, and likes about 0.005.",
            OPTIMIZERS,
            format_choice=_format_optimizer,
        ),
    ] = "sgd"
    learning_rate: Annotated[
        float,
        SettingSpec(
            "Learning rate",
            "η, the size of each step. Too low crawls, and too high overshoots or diverges. Try factors of ten.",
        ),
    ] = Field(default=0.5, gt=0)
    batch_size: Annotated[
        int,
        SettingSpec(
            "Batch size",
            "The examples whose gradients are averaged for one step. Small batches give many noisy steps, and large "
            "ones few accurate steps.",
        ),
    ] = Field(default=10, ge=1, le=MAX_COUNT)
    epochs: Annotated[int, SettingSpec("Epochs", "How many times to go through all the training examples.")] = Field(
        default=30, ge=1, le=100_000
    )

    init: Annotated[
        str,
        SettingSpec(
            "Initialisation",
            "How widely the starting weights are spread. Large, N(0, 1), saturates sigmoids at once. Scaled, "
            "N(0, 1/inputs), does not. Xavier suits tanh, and He suits ReLU. Zeros leaves hidden units all alike.",
            INITIALIZERS,
            "Learning",
        ),
    ] = "scaled"
    schedule: Annotated[
        str,
        SettingSpec(
            "Rate schedule",
            "Whether the learning rate stays constant, or decays to 0 along a line or a cosine. Small last steps "
            "let the weights settle.",
            SCHEDULES,
            "Learning",
        ),
    ] = "constant"
    warmup: Annotated[
        float,
        SettingSpec(
            "Warm-up",
            "The fraction of the steps over which the learning rate first rises from 0. With 0.05, a high rate cannot "
            "ruin the random starting weights.",
            section="Learning",
        ),
    ] = Field(default=0, ge=0, lt=1)
    steering: Annotated[
        str,
        SettingSpec(
            "Steering",
            "Changes to make during training, each after so many steps, such as learning-rate=0.1@1200 l2=5@3000. "
            "What you change while a run trains is stored in this form, so that the run can be repeated.",
            section="Learning",
        ),
    ] = "none"
    seed: Annotated[
        int,
        SettingSpec(
            "Seed",
            "Fixes all that is random, so the same settings give the same run. Change it to see how much is luck.",
            section="Learning",
        ),
    ] = Field(default=0, ge=0, lt=2**32)

    l2: Annotated[
        float,
        SettingSpec(
            "L2 (λ)",
            "Pulls weights towards 0, by adding λ/n·w to the gradient, n being the examples in an epoch. PyTorch's "
            "weight_decay is λ/n. Try 5 for 50,000 examples.",
            section="Regularisation",
        ),
    ] = Field(default=0, ge=0)
    dropout: Annotated[
        float,
        SettingSpec(
            "Dropout",
            "The fraction of hidden units set to 0 at random for each example, so that none can rely on another. Of "
            "convolutions, it applies only to the feature maps that feed a dense layer.",
            section="Regularisation",
        ),
    ] = Field(default=0, ge=0, lt=1)
    patience: Annotated[
        int,
        SettingSpec(
            "Early stopping",
            "Stop after this many epochs with no better validation accuracy (for regression, RMSE), and keep the best "
            "epoch's weights. 0 never stops early.",
            section="Regularisation",
        ),
    ] = Field(default=0, ge=0, le=100_000)

    random_flip: Annotated[
        bool,
        SettingSpec(
            "Random flip",
            "Mirrors half of the training images left to right, afresh each epoch. It suits most photos, but not "
            "writing, nor classes such as left and right.",
            section="Regularisation",
        ),
    ] = False
    random_shift: Annotated[
        float,
        SettingSpec(
            "Random shift",
            "Moves each training image by up to this fraction of its height and width, afresh each epoch. 0 is off, "
            "and 0.125 is 4 pixels of 32.",
            section="Regularisation",
        ),
    ] = Field(default=0, ge=0, le=0.5)

    distortion: Annotated[
        float,
        SettingSpec(
            "Data augmentation",
            "How strongly training images are shifted, rotated, sheared, stretched and warped, afresh each epoch. "
            "One in four is left sharp. 0 is off, and 1 suits long runs.",
            section="Real handwriting",
        ),
    ] = Field(default=0, ge=0, le=3)
    pen_styles: Annotated[
        float,
        SettingSpec(
            "Pen styles",
            "Adds drawn digits in styles that MNIST hardly has, such as a flagged 1 or a crossed 7. 0.25 adds one "
            "for every four training images. For the bundled MNIST only.",
            section="Real handwriting",
        ),
    ] = Field(default=0, ge=0, le=4)
    scribbles: Annotated[
        float,
        SettingSpec(
            "Scribbles",
            "Adds synthetic marks that are no digit, such as letters and tangles, with equal probabilities "
            "as their target, so that the network has low confidence on them. 0.25 adds one for every four training "
            "images. For the bundled MNIST only.",
            section="Real handwriting",
        ),
    ] = Field(default=0, ge=0, le=4)
    my_drawings: Annotated[
        bool,
        SettingSpec(
            "My drawings",
            "Also train on the drawings that you have labelled, each repeated so that it is not drowned out.",
            section="Real handwriting",
        ),
    ] = False

    label_noise: Annotated[
        float,
        SettingSpec(
            "Label noise",
            "The fraction of training labels that are replaced by another class at random. Validation and test labels "
            "stay true.",
            section="Data",
        ),
    ] = Field(default=0, ge=0, le=1)
    made_inputs: Annotated[
        str,
        SettingSpec(
            "Engineered features",
            "For data with two features: further features, computed from those. Any of x1x1, x2x2 and x1x2, or none.",
            section="Data",
        ),
    ] = "none"
    train_size: Annotated[
        int | None,
        SettingSpec(
            "Training size",
            "How many examples to learn from, taken from the start of the data. All means all but the validation "
            "examples.",
            section="Data",
        ),
    ] = Field(default=None, ge=1, le=MAX_COUNT)
    validation_size: Annotated[
        int,
        SettingSpec(
            "Validation size",
            "Examples held back from the end of the data, to choose settings by. 0 means none.",
            section="Data",
        ),
    ] = Field(default=10_000, ge=0, le=MAX_COUNT)
    test_size: Annotated[
        int | None,
        SettingSpec(
            "Test size",
            "How many test examples to score. They give the final score, so never choose settings by them.",
            section="Data",
        ),
    ] = Field(default=None, ge=1, le=MAX_COUNT)

    @field_validator("*", mode="before")
    @classmethod
    def _parse_value(cls, value: Any, info: ValidationInfo) -> Any:
        name = str(info.field_name)
        value_type = cls.model_fields[name].annotation
        if isinstance(value, bool) and value_type is not bool:
            raise ValueError(f"{str(value).lower()} is not a valid value")
        if name == "hidden":
            words = value if isinstance(value, list | tuple) else split_layer_list(str(value))
            return [normalize_layer(word) for word in expand_repeats(words)]
        if not isinstance(value, str):
            return value
        text = value.strip().lower()
        if name == "steering":
            return format_overrides(parse_overrides(text))
        if name == "cost":
            return normalize_cost_text(value)
        if name == "activation":
            return normalize_activation_text(value)
        if name == "made_inputs":
            return normalize_engineered_features(text)
        if choices := list(SETTING_SPECS[name].choices):
            text = re.sub("[_ ]", "-", text)
            if text not in choices:
                raise ValueError(f"there is no “{value}”. {suggest_alternatives(text, choices)}")
            return text
        if text == "all" and value_type == int | None:
            return None
        return normalize_number(text, is_integer=value_type is not float)

    @model_validator(mode="after")
    def _validate_combination(self) -> Settings:
        cost = find_cost(self.cost)
        if self.output not in cost.outputs:
            raise InputError(
                f"the {self.cost} cost is not defined on a {self.output} output, because {cost.restriction}. "
                f"Use {' or '.join(cost.outputs)}.",
                "output",
                code="cost-output-mismatch",
            )
        if self.patience and not self.validation_size:
            message = "early stopping monitors the validation examples, but validation-size is 0."
            raise InputError(message, "patience", code="no-validation-split")
        for override in self.overrides:
            try:
                Settings.model_validate({override.name: override.value})
            except ValidationError as error:
                message = f"in {override}, the value {convert_validation_error(error).reason}"
                raise InputError(message, "steering", code="invalid-value") from error
        return self

    @property
    def overrides(self) -> list[Override]:
        return parse_overrides(self.steering)

    @property
    def engineered_features(self) -> tuple[str, ...]:
        return tuple(word for word in self.made_inputs.split() if word != "none")

    def with_override(self, override: Override) -> Settings:
        return self.model_copy(update={"steering": format_overrides([*self.overrides, override])})

    def resolve_at_step(self, step: int) -> Settings:
        """Return the values in effect after `step` steps, with no overrides left."""
        values = {override.name: override.value for override in self.overrides if override.step <= step}
        return self.model_copy(update={**values, "steering": "none"})

    def to_flag_values(self) -> dict[str, Any]:
        """Return every value by the name of its flag, as run files and presets store them."""
        return self.model_dump(mode="json", by_alias=True)

    def with_changes(self, changes: Mapping[str, Any]) -> Settings:
        """Return a validated copy with `changes`. A cost that is given without an output selects its default output."""
        changes = {to_flag_name(resolve_setting_name(key)): value for key, value in changes.items()}
        try:
            if "cost" in changes and "output" not in changes:
                changes["output"] = find_cost(normalize_cost_text(str(changes["cost"]))).default_output
            return Settings.model_validate(self.model_dump(by_alias=True) | changes)
        except ValidationError as error:
            raise convert_validation_error(error) from error

    def find_differences(self, other: Settings) -> dict[str, str]:
        """Return the formatted values of the settings that differ in `other`."""
        return {name: self.format_value(name) for name in SETTING_SPECS if getattr(self, name) != getattr(other, name)}

    def format_value(self, name: str) -> str:
        """Return the value of the setting `name` as it would be typed."""
        value = getattr(self, name)
        if isinstance(value, tuple):
            return format_layers(value)
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "all" if value is None else str(value).removesuffix(".0")


SETTING_SPECS = {
    name: next(item for item in field.metadata if isinstance(item, SettingSpec))
    for name, field in Settings.model_fields.items()
}


def resolve_setting_name(key: str) -> str:
    """Return the field that `key` names, whether it is spelt as a flag or as a field, in any case."""
    name = re.sub("[- ]", "_", key.strip().lower().lstrip("-"))
    name = SETTING_ALIASES.get(name, name)
    if name not in SETTING_SPECS:
        suggestion = suggest_alternatives(to_flag_name(name), list(map(to_flag_name, SETTING_SPECS)))
        raise InputError(f"there is no such setting. {suggestion}", key, code="unknown-setting")
    return name
