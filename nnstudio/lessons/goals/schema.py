"""One goal of an assignment. The aliases are the keys of `[[goals]]`, and must not change."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from nnstudio.analysis.backpropagation.state import SMALL_SHAPES, StepState
from nnstudio.errors import InputError, suggest_alternatives
from nnstudio.formatting import format_alternatives, format_count, format_number
from nnstudio.lessons.pages import TomlTable
from nnstudio.nn.cost_list import COST_NAMES, find_cost
from nnstudio.nn.layers.activations import ACTIVATIONS
from nnstudio.tasks.base import Metric, Task
from nnstudio.tasks.registry import TASK_TYPES
from nnstudio.training.settings import Settings, resolve_setting_name, to_flag_name

type GoalKind = Literal["figure", "by-hand", "written"]

MAX_GOALS = 50
LOSS = Metric("loss", "Loss", higher_is_better=False)
METRICS_BY_FIGURE = {
    f"test-{metric.name}": metric for task_type in TASK_TYPES.values() for metric in (*task_type.metrics, LOSS)
}
BY_HAND_NAMES = ("hidden-activation", "output", "loss", "output-delta", "hidden-delta", "gradient", "new-weight")
BY_HAND_SETTINGS = ("activation", "cost", "output", "learning-rate", "seed")
DEFAULT_STEP_SETTINGS = Settings().with_changes({"activation": "sigmoid", "cost": "quadratic", "output": "sigmoid"})
MIN_STEP_RATE, MAX_STEP_RATE = 0.1, 3  # below, four decimals hardly show a weight's change
KEYS_BY_KIND: dict[GoalKind, tuple[str, ...]] = {  # the first key of each selects the kind
    "figure": (
        *("figure", "at-least", "at-most"),
        *("max-parameters", "max-layers", "max-epochs", "max-train-size", "may-change"),
    ),
    "by-hand": ("by-hand", "shape", "settings", "tolerance"),
    "written": ("written",),
}


def _require_choice(value: str, choices: list[str]) -> str:
    if value not in choices:
        raise ValueError(f"there is no “{value}”. {suggest_alternatives(value, choices)}")
    return value


def _resolve_field_name(key: str) -> str:
    try:
        return resolve_setting_name(key)
    except InputError as error:
        raise ValueError(f"“{key}”: {error.reason}") from error


type FigureName = Annotated[str, AfterValidator(lambda name: _require_choice(name, list(METRICS_BY_FIGURE)))]
type ByHandName = Annotated[str, AfterValidator(lambda name: _require_choice(name, list(BY_HAND_NAMES)))]
type SettingName = Annotated[str, AfterValidator(_resolve_field_name)]


class Goal(TomlTable):
    model_config = ConfigDict(strict=True)  # or `points = true` would be 1

    text: str = Field(alias="text", min_length=1)
    points: float = Field(alias="points", default=1, gt=0, le=1000)

    figure: FigureName | None = Field(alias="figure", default=None)
    minimum: float | None = Field(alias="at-least", default=None)
    maximum: float | None = Field(alias="at-most", default=None)
    max_parameters: int | None = Field(alias="max-parameters", default=None, ge=1)
    max_layers: int | None = Field(alias="max-layers", default=None, ge=0)  # hidden layers that have weights
    max_epochs: int | None = Field(alias="max-epochs", default=None, ge=1)  # inherited epochs included
    max_train_size: int | None = Field(alias="max-train-size", default=None, ge=1)
    changeable_settings: list[SettingName] | None = Field(alias="may-change", default=None)  # None means all

    shape: list[int] = Field(alias="shape", default=[2, 2, 1])  # the numbers of inputs, hidden units and outputs
    quantity_names: list[ByHandName] = Field(alias="by-hand", default=[], min_length=1)
    settings: dict[str, Any] = Field(alias="settings", default={})  # of the step; the lesson's do not apply to it
    tolerance: float | None = Field(alias="tolerance", default=None, gt=0)  # absolute

    is_written: bool = Field(alias="written", default=False)

    @field_validator("minimum", "maximum")
    @classmethod
    def _validate_bound(cls, bound: float, info: ValidationInfo) -> float:
        figure, minimum = info.data.get("figure"), info.data.get("minimum")
        if figure and METRICS_BY_FIGURE[figure].is_fraction and not (bound == 0 or 1 < bound <= 100):
            raise ValueError(f"{figure} is in percent, so write a number above 1 and up to 100, not {bound:g}")
        if figure == "test-r2" and bound > 1:
            raise ValueError(f"R² is at most 1, so write a number such as 0.9, not {bound:g}")
        if minimum is not None and bound < minimum:
            raise ValueError(f"{bound:g} is below at-least, which is {minimum:g}")
        return bound

    @field_validator("shape")
    @classmethod
    def _validate_shape(cls, shape: list[int]) -> list[int]:
        if tuple(shape) not in SMALL_SHAPES:
            raise ValueError(f"should be {format_alternatives([str(list(choice)) for choice in SMALL_SHAPES])}")
        return shape

    @field_validator("quantity_names")
    @classmethod
    def _validate_quantity_names(cls, names: list[str], info: ValidationInfo) -> list[str]:
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"“{name}” is given twice")
            if name.startswith("hidden") and len(info.data.get("shape", ())) == 2:
                raise ValueError(f"“{name}” needs a hidden layer, and shape has none")
        return names

    @field_validator("settings")
    @classmethod
    def _validate_settings(cls, changes: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        try:
            for key in changes:
                if to_flag_name(resolve_setting_name(key)) not in BY_HAND_SETTINGS:
                    raise ValueError(f"{key}: a step takes only {format_alternatives(BY_HAND_SETTINGS)}")
            settings = DEFAULT_STEP_SETTINGS.with_changes(changes)
            if settings.activation not in ACTIVATIONS or settings.cost not in COST_NAMES:
                raise ValueError("a step by hand takes a built-in activation and cost, not a formula")
            if find_cost(settings.cost).predicts_sigma:
                raise ValueError(f"cost: a step by hand cannot use {settings.cost}, which needs an output for σ")
            if shape := info.data.get("shape"):
                StepState.from_shape(tuple(shape), settings).validate_targets()
        except InputError as error:
            raise ValueError(str(error)) from error
        if not MIN_STEP_RATE <= settings.learning_rate <= MAX_STEP_RATE:
            raise ValueError(f"learning-rate: should be from {MIN_STEP_RATE} to {MAX_STEP_RATE} in a step by hand")
        return changes

    @model_validator(mode="after")
    def _require_single_kind(self) -> Self:
        values = {"figure": self.figure, "by-hand": self.quantity_names, "written": self.is_written}
        if len(kinds := [kind for kind, value in values.items() if value]) != 1:
            actual = " and ".join(kinds) or "none"
            raise ValueError(f"a goal has one of figure, by-hand and written = true, but this has {actual}")
        return self

    def find_key_problem(self) -> str:
        """Return "key: reason" if a key is missing or belongs to another kind of goal, and otherwise ""."""
        given_keys = self.model_dump(by_alias=True, exclude_unset=True)
        for kind, (_, *keys) in KEYS_BY_KIND.items():
            if kind != self.kind and (key := next((key for key in keys if key in given_keys), None)):
                return f"{key}: it is only for a goal with {kind}"
        if self.figure and self.minimum is None and self.maximum is None:
            return "at-least: a figure needs at-least, at-most or both"
        return ""

    def find_task_problem(self, task_type: type[Task]) -> str:
        """Return "figure: reason" if data for `task_type` has no such figure, and otherwise ""."""
        if self.figure is None or self.metric in (*task_type.metrics, LOSS):
            return ""
        figures = format_alternatives([f"test-{metric.name}" for metric in (*task_type.metrics, LOSS)])
        return f"figure: the data's task is {task_type.name}, which has no {self.figure}. Use {figures}"

    @property
    def kind(self) -> GoalKind:
        return "figure" if self.figure else "by-hand" if self.quantity_names else "written"

    @property
    def metric(self) -> Metric:
        """Only a figure goal has one."""
        return METRICS_BY_FIGURE[str(self.figure)]

    @property
    def step_settings(self) -> Settings:
        return DEFAULT_STEP_SETTINGS.with_changes(self.settings)

    def format_figure(self, value: float) -> str:
        """Return text such as "96.67%" or "0.1234"."""
        return f"{round(value, 2):g}%" if self.metric.is_fraction else format_number(value)

    def format_bounds(self) -> str:
        """Return text such as "at least 95%"."""
        bounds = {"at least": self.minimum, "at most": self.maximum}
        unit = "%" if self.metric.is_fraction else ""
        return " and ".join(f"{words} {bound:,.10g}{unit}" for words, bound in bounds.items() if bound is not None)

    def format_points(self) -> str:
        return f"{self.points:g} point{'' if self.points == 1 else 's'}"

    def format_requirements(self) -> str:
        """Return what is checked, such as "test-accuracy at least 95%; at most 40 parameters"."""
        if self.kind != "figure":
            return f"by hand: {', '.join(self.quantity_names)}" if self.quantity_names else "a written answer"
        limits = {
            "parameter": self.max_parameters,
            "hidden layer": self.max_layers,
            "epoch": self.max_epochs,
            "training example": self.max_train_size,
        }
        parts = [f"{self.figure} {self.format_bounds()}"]
        parts += [f"at most {format_count(limit, noun)}" for noun, limit in limits.items() if limit is not None]
        if self.changeable_settings is not None:
            names = dict.fromkeys(map(to_flag_name, [*self.changeable_settings, "seed"]))
            parts.append(f"change only {format_alternatives(list(names))}")
        return "; ".join(parts)
