"""One page of a lesson: its text, its views, its controls and its task. The aliases are the keys of `[[pages]]`."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from nnstudio.lessons.formula_text import to_plain_text

type Split = Literal["train", "validation", "test"]

CENTER_VIEWS = (
    "network",
    "neuron",
    "line",
    "attention",
    "steps",
    "costs",
    "landscape",
    "layers",
    "weights",
    "map",
    "adversarial",
    "errors",
    "confidence",
    "labels",
    "data",
    "pixels",
    "shift",
)
PLOT_VIEWS = ("loss", "accuracy", "batch-loss", "runs")
INPUT_VIEWS = ("input", "units")  # "units" is a curve, with each hidden unit's contribution to it
VIEWS = (*CENTER_VIEWS, *INPUT_VIEWS, *PLOT_VIEWS)

ACTION_PROMPTS = {  # by the name that `Notifier.report_action` receives; shown until the action is done
    "draw": "Draw on the canvas",
    "train": "Train the network",
    "select-run": "Select another run",
    "change-setting": "Change a setting",
    "open-unit": "Click a unit",
    "ablate": "Ablate a unit",
    "edit-points": "Add or move a point",
    "move-slider": "Move a slider",
    "step": "Compute the next quantity",
    "finish-step": "Finish the step",
    "drag-start": "Drag the starting point",
    "drag-marker": "Drag the marker",
    "type-cost": "Type a cost function",
    "inspect-pixels": "Point at a pixel",
    "point-at-example": "Point at an example",
    "add-noise": "Add noise",
    "shift-image": "Shift the image",
    "change-color": "Give a digit another colour",
    "open-error": "Open an error",
    "type-prompt": "Type in the prompt",
    "generate": "Press Generate",
    "change-temperature": "Change the temperature",
    "choose-position": "Click a character",
    "open-attention": "Click a block",
}


class TomlTable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class LessonPage(TomlTable):
    """`Lesson` validates the names that a page refers to: views, actions, settings and run labels."""

    title: str = Field(alias="title", min_length=1)
    text: str = Field(alias="text", default="")  # Markdown
    formulas: list[str] = Field(alias="formulas", default=[], max_length=8)
    views: tuple[str, ...] = Field(alias="views", default=())  # the first is the subject; empty shows every card
    controls: list[str] = Field(alias="controls", default=[], max_length=6)  # settings, by flag name
    settings: dict[str, Any] = Field(alias="settings", default={})  # applied over the lesson's
    splits: list[Split] | None = Field(alias="sets", default=None, min_length=1)  # None means the lesson's
    shown_labels: list[str] | None = Field(alias="show", default=None)  # None means all the trained runs
    selected_label: str | None = Field(alias="select", default=None)
    prompt: str | None = Field(alias="prompt", default=None, max_length=2000)  # for a language model
    done_text: str = Field(alias="done", default="")

    # The task: at most one of these.
    action: str | None = Field(alias="action", default=None)
    trained_labels: list[str] = Field(alias="train", default=[])
    ask: Literal["prediction"] | None = Field(alias="ask", default=None)
    question: str = Field(alias="question", default="")

    @model_validator(mode="after")
    def _require_single_task(self) -> Self:
        tasks = {"action": self.action, "train": self.trained_labels, "ask": self.ask, "question": self.question}
        if len(keys := [key for key, value in tasks.items() if value]) > 1:
            raise ValueError(f"a page has one task, but this has {' and '.join(keys)}")
        return self

    @property
    def plain_formulas(self) -> list[str]:
        return [to_plain_text(formula) for formula in self.formulas]

    @property
    def trains_own_run(self) -> bool:
        """Whether the page offers to train a run with the user's own settings."""
        return bool(self.controls) or self.action in ("train", "type-cost")

    @property
    def has_task(self) -> bool:
        return bool(self.action or self.trained_labels or self.ask or self.question)
