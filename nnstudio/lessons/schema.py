"""A lesson: its pages, the runs that demonstrate it, and claims about them. Each is one TOML file.

A lesson with goals is an assignment. The aliases are the keys of that file, and must not change.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from nnstudio_data import RESOURCE_DIRECTORY
from pydantic import Field, ValidationError, model_validator

from nnstudio.analysis.generation import MAX_TEMPERATURE
from nnstudio.analysis.shift import MAX_SHIFT
from nnstudio.data.dataset import Dataset, DataSource, load_dataset
from nnstudio.data.synthetic.curves import FUNCTIONS
from nnstudio.data.synthetic.points import GENERATORS, MAX_POINTS, MIN_POINTS
from nnstudio.data.synthetic.texts import TEXTS
from nnstudio.errors import InputError, convert_validation_error, report_file_errors, suggest_alternatives
from nnstudio.lessons.course import COURSE_ORDER
from nnstudio.lessons.goals.schema import MAX_GOALS, Goal
from nnstudio.lessons.metrics import NETWORK_METRICS, NEURON_METRICS
from nnstudio.lessons.pages import ACTION_PROMPTS, CENTER_VIEWS, VIEWS, LessonPage, Split, TomlTable
from nnstudio.nn.cost_list import find_cost
from nnstudio.tasks.base import Task
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.tasks.next_token import NextTokenTask
from nnstudio.tasks.registry import find_task_type
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.planning import TrainingPlan, plan_variants
from nnstudio.training.presets import TEXT_PRESET, list_preset_names, load_preset, read_toml
from nnstudio.training.run import Run
from nnstudio.training.settings import SETTING_SPECS, Settings, resolve_setting_name, to_flag_name
from nnstudio.training.task_settings import adapt_defaults, apply_changes
from nnstudio.training.text_settings import DEFAULT_CONTEXT

ViewName = Literal["accuracy", "loss", "speed", "shift", "neuron", "confidence", "labels", "network", "pixels", "steps"]
VIEWS_WITHOUT_RUNS = ("network", "pixels", "steps")
_SIDE_VIEWS = ("input", "loss", "accuracy", "runs")
PAGE_VIEWS: dict[ViewName, tuple[str, ...]] = {  # the views of the only page of a lesson without `[[pages]]`
    "accuracy": (),
    "loss": (),
    "speed": ("layers", *_SIDE_VIEWS),
    "shift": ("shift", *_SIDE_VIEWS),
    "neuron": ("landscape",),
    "confidence": ("confidence", *_SIDE_VIEWS),
    "labels": ("labels", *_SIDE_VIEWS),
    "network": ("network", *_SIDE_VIEWS),
    "pixels": ("pixels", "input"),
    "steps": ("steps",),
}


class Variant(TomlTable):
    """One combination of settings, which is trained once for each seed."""

    label: str = Field(alias="label", min_length=1)
    settings: dict[str, Any] = Field(alias="settings", default={})
    neuron: tuple[float, float] | None = Field(alias="neuron", default=None)  # a single neuron's initial w and b
    published: float | list[float] | None = Field(alias="published", default=None)  # one value, or one for each epoch


class Claim(TomlTable):
    """Bounds on a metric of one variant, or on its difference from the same metric of another."""

    text: str = Field(alias="text")
    variant_label: str = Field(alias="run")
    metric: str = Field(alias="figure")  # one of NETWORK_METRICS or NEURON_METRICS
    epoch: int | Literal["last", "highest", "lowest", "epoch-of-lowest"] = Field(alias="at", default="last")
    first_epoch: int = Field(alias="from-epoch", default=1, ge=0)
    seed_reduction: Literal["mean", "median", "lowest", "highest", "spread"] = Field(alias="seeds", default="mean")
    shift: int = Field(alias="shift", default=3, ge=0, le=MAX_SHIFT)  # in pixels, for "shifted-accuracy"
    epsilon: float = Field(alias="epsilon", default=0, ge=0, le=1)  # the size of the noise, for the noise metrics
    temperature: float = Field(alias="temperature", default=1, ge=0, le=MAX_TEMPERATURE)  # for "new-items"
    subtracted_label: str | None = Field(alias="minus", default=None)
    minimum: float | None = Field(alias="at-least", default=None)
    maximum: float | None = Field(alias="at-most", default=None)
    published: float | None = Field(alias="published", default=None)

    @model_validator(mode="after")
    def _require_bound(self) -> Claim:
        if self.minimum is None and self.maximum is None:
            raise ValueError("it needs at-least, at-most or both")
        return self

    @property
    def labels(self) -> list[str]:
        """The labels of the variants that it measures."""
        return [self.variant_label, self.subtracted_label] if self.subtracted_label else [self.variant_label]


class PredictionQuestion(TomlTable):
    """Asked before training. Its choices are claims, so the correct one is measured rather than declared."""

    question: str = Field(alias="question", min_length=1)
    choices: list[Claim] = Field(alias="choices", min_length=2, max_length=6)


class Lesson(TomlTable):
    name: str = Field(alias="name")
    title: str = Field(alias="title", min_length=1)
    text: str = Field(alias="text", default="")  # `text` and `view` describe a lesson without `[[pages]]`
    declared_pages: list[LessonPage] = Field(alias="pages", default=[], max_length=30)
    data: Path | None = Field(alias="data", default=None)  # generated data or a file; None means MNIST
    noise: float | None = Field(alias="noise", default=None, ge=0, le=10)  # this and `count` are for built-in points
    point_count: int | None = Field(alias="count", default=None, ge=MIN_POINTS, le=MAX_POINTS)
    image_size: int | str | None = Field(alias="image-size", default=None)  # this and `color` are as their flags
    color: bool | None = Field(alias="color", default=None)
    view: ViewName = Field(alias="view", default="accuracy")
    splits: list[Split] = Field(alias="sets", default=["test"], min_length=1)
    neuron_data: Literal["one-point", "six-points"] = Field(alias="neuron-data", default="one-point")
    preset: str = Field(alias="preset", default="classic")
    settings: dict[str, Any] = Field(alias="settings", default={})
    seed_count: int = Field(alias="seeds", default=1, ge=1, le=20)
    variants: list[Variant] = Field(alias="runs", default=[], max_length=50)
    claims: list[Claim] = Field(alias="claims", default=[])
    prediction: PredictionQuestion | None = Field(alias="prediction", default=None)
    goals: list[Goal] = Field(alias="goals", default=[], max_length=MAX_GOALS)

    @model_validator(mode="before")
    @classmethod
    def _choose_default_preset(cls, table: Any) -> Any:
        """A lesson on a built-in curve or text, or an assignment on built-in points, has the preset made for them."""
        if isinstance(table, dict) and isinstance(table.get("data"), str | Path):
            source = DataSource(path=Path(table["data"]))
            if source.text_name is not None:
                return {"preset": TEXT_PRESET} | table
            if source.curve_name or (source.is_points and table.get("goals")):
                return {"preset": "curve" if source.curve_name else "points"} | table
        return table

    @model_validator(mode="after")
    def _validate_references(self) -> Lesson:
        """Raise `ValueError` with a message that starts with the TOML key at fault."""
        _require_choice("preset", self.preset, list_preset_names())
        if self.has_pages and (keys := sorted({"text", "view"} & self.model_fields_set)):
            raise ValueError(f"{keys[0]}: a lesson with [[pages]] has its text and views on those pages")
        if not (self.has_pages or self.goals) and "text" not in self.model_fields_set:
            raise ValueError("text: a lesson needs text, or [[pages]]")
        if not (self.has_pages or self.variants or self.goals) and self.view not in VIEWS_WITHOUT_RUNS:
            raise ValueError(f'runs: with view = "{self.view}", at least one is needed')
        self._validate_source()
        if not self.variants:
            self._validate_settings("", self.last_variant)
        for number, variant in enumerate(self.variants, 1):
            self._validate_variant(f"runs[{number}]", variant)
        for key, claims in (("claims", self.claims), ("prediction.choices", self.choices)):
            for number, claim in enumerate(claims, 1):
                self._validate_claim(f"{key}[{number}]", claim)
        for number, page in enumerate(self.declared_pages, 1):
            self._validate_page(f"pages[{number}]", page)
        if self.prediction and not any(page.ask for page in self.pages):
            raise ValueError('prediction: no page has ask = "prediction"')
        for number, goal in enumerate(self.goals, 1):
            if problem := goal.find_key_problem():
                raise ValueError(f"goals[{number}].{problem}")
        if self.source.is_self_contained:  # a file's task is known only once it has been read
            task_type: type[Task] = RegressionTask if self.source.curve_name else ClassificationTask
            if self.source.text_name:
                task_type = NextTokenTask
            if problem := self._find_task_problem(task_type):
                raise ValueError(problem)
        return self

    def _validate_source(self) -> None:
        try:
            source = self.source
        except ValidationError as error:  # the lesson's own fields have validated the other keys
            raise ValueError(f"image-size: {convert_validation_error(error).reason}") from error
        for name, choices in ((source.points_name, list(GENERATORS)), (source.curve_name, list(FUNCTIONS))):
            if name is not None and name not in choices:
                raise ValueError(f"data: there are no such points. {suggest_alternatives(name, choices)}")
        if source.text_name is not None:
            _require_choice("data", source.text_name, TEXTS)
        for key, value in (("noise", self.noise), ("count", self.point_count)):
            if value is not None and not source.is_points:
                raise ValueError(f'{key}: it is only for built-in points, such as data = "curve:sine"')

    def _find_task_problem(self, task_type: type[Task]) -> str:
        problems = (goal.find_task_problem(task_type) for goal in self.goals)
        return next((f"goals[{number}].{problem}" for number, problem in enumerate(problems, 1) if problem), "")

    def check_goals(self, dataset: Dataset) -> None:
        """Raise `InputError` if a goal's figure does not suit the task of `dataset`."""
        if problem := self._find_task_problem(find_task_type(dataset)):
            raise InputError(f"{problem}.", code="invalid-value")

    def _validate_settings(self, key: str, variant: Variant) -> Settings:
        try:
            return self.resolve_settings(variant)
        except InputError as error:
            prefix = f"{key}." if error.setting in variant.settings else ""
            raise ValueError(f"{prefix}settings.{error}") from error

    def _validate_variant(self, key: str, variant: Variant) -> None:
        if sum(other.label == variant.label for other in self.variants) > 1:
            raise ValueError(f"{key}.label: “{variant.label}” is used twice")
        if not self.has_pages and (variant.neuron is None) == (self.view == "neuron"):
            raise ValueError(f'{key}.neuron: it is needed with view = "neuron", and only then')
        cost = self._validate_settings(key, variant).cost
        if variant.neuron and "sigmoid" not in find_cost(cost).outputs:
            raise ValueError(f"{key}.settings.cost: {cost} is not defined for a sigmoid neuron")

    def _validate_claim(self, key: str, claim: Claim) -> None:
        labels = self.labels
        _require_choice(f"{key}.run", claim.variant_label, labels)
        if claim.subtracted_label is not None:
            _require_choice(f"{key}.minus", claim.subtracted_label, labels)
        for label in claim.labels:
            metrics = NEURON_METRICS if self.get_variant(label).neuron else NETWORK_METRICS
            _require_choice(f"{key}.figure", claim.metric, metrics)
        epoch_count = self.resolve_settings(self.get_variant(claim.variant_label)).epochs
        if isinstance(claim.epoch, int) and not 0 <= claim.epoch <= epoch_count:
            raise ValueError(f"{key}.at: the run has {epoch_count} epochs, not {claim.epoch}")

    def _validate_page(self, key: str, page: LessonPage) -> None:
        labels = self.labels
        if sum(other.title == page.title for other in self.declared_pages) > 1:
            raise ValueError(f"{key}.title: “{page.title}” is used twice")
        references: list[tuple[str, Iterable[str | None], Collection[str]]] = [
            ("views", page.views, VIEWS),
            ("action", [page.action], ACTION_PROMPTS),
            ("controls", page.controls, list(map(to_flag_name, SETTING_SPECS))),
            ("train", page.trained_labels, labels),
            ("show", page.shown_labels or [], labels),
            ("select", [page.selected_label], labels),
        ]
        for name, values, choices in references:
            for value in values:
                if value is not None:
                    _require_choice(f"{key}.{name}", value, choices)
        if len(center_views := [view for view in page.views if view in CENTER_VIEWS]) > 1:
            raise ValueError(f"{key}.views: {' and '.join(center_views)} share one card, so a page can have only one")
        if page.ask and self.prediction is None:
            raise ValueError(f"{key}.ask: the lesson has no [prediction]")
        try:
            self.resolve_page_settings(page)
        except InputError as error:
            raise ValueError(f"{key}.settings.{error}") from error

    @property
    def has_pages(self) -> bool:
        return bool(self.declared_pages)

    @property
    def is_assignment(self) -> bool:
        return bool(self.goals)

    @property
    def max_score(self) -> float:
        return sum(goal.points for goal in self.goals)

    @property
    def data_name(self) -> str:
        """The data without its directory, which differs between machines. Empty for MNIST."""
        return self.data.name if self.data else ""

    @property
    def goal_digest(self) -> str:
        """A hash of what decides whether the goals are met. It ignores their wording and their points."""
        goals = [
            goal.model_dump(by_alias=True, exclude={"text", "points"}, exclude_defaults=True) for goal in self.goals
        ]
        data = [self.data_name, self.noise, self.point_count]
        content = json.dumps([data, self.preset, self.settings, goals], sort_keys=True, default=str)
        return sha256(content.encode()).hexdigest()[:32]

    @property
    def pages(self) -> list[LessonPage]:
        """An assignment's last page is its goals. Without runs or declared pages, that is its only page."""
        if not self.goals:
            return self._list_lesson_pages()
        if self.has_pages or self.variants:
            return [*self._list_lesson_pages(), LessonPage(title="Goals")]
        return [LessonPage(title=self.title, text=self.text)]

    def _list_lesson_pages(self) -> list[LessonPage]:
        """Return the declared pages or, for a file without any, one page that trains every variant."""
        if self.declared_pages:
            return self.declared_pages
        views, ask = PAGE_VIEWS[self.view], "prediction" if self.prediction else None
        # Not validated, because unlike a declared page it may both ask and train.
        return [LessonPage.model_construct(title=self.title, text=self.text, views=views, train=self.labels, ask=ask)]

    @property
    def labels(self) -> list[str]:
        return [variant.label for variant in self.variants]

    @property
    def neuron_variants(self) -> list[Variant]:
        return [variant for variant in self.variants if variant.neuron]

    @property
    def choices(self) -> list[Claim]:
        return self.prediction.choices if self.prediction else []

    @property
    def choice_labels(self) -> set[str]:
        """The labels of the variants that decide the prediction."""
        return {label for choice in self.choices for label in choice.labels}

    @property
    def source(self) -> DataSource:
        options = {"image_size": self.image_size, "color": self.color}
        values = {"path": self.data, "noise": self.noise, "point_count": self.point_count} | options
        return load_preset(self.preset).adapt_source(DataSource.model_validate(values))

    @property
    def last_variant(self) -> Variant:
        """The variant whose settings the controls show after the lesson starts."""
        return self.variants[-1] if self.variants else Variant(label=self.title)

    def get_variant(self, label: str) -> Variant:
        return next(variant for variant in self.variants if variant.label == label)

    def resolve_settings(self, variant: Variant, task_type: type[Task] = ClassificationTask) -> Settings:
        """`task_type` is that of the lesson's data. It matters only for a file, which must be read first."""
        preset, changes = load_preset(self.preset), self.settings | variant.settings
        if self.source.is_points or self.source.text_name:  # the preset's split sizes follow the data
            return preset.resolve_settings(_generate_dataset(self.source), changes)
        if task_type is NextTokenTask:
            defaults = preset.settings.with_changes({"context": preset.settings.context or DEFAULT_CONTEXT})
            return apply_changes(adapt_defaults(defaults, task_type), changes, task_type)
        if task_type is RegressionTask:
            defaults = adapt_defaults((preset.regression_variant or preset).settings, task_type)
            return apply_changes(defaults, changes, task_type)
        return preset.settings.with_changes(changes)

    def resolve_assignment_settings(self, dataset: Dataset, changes: Mapping[str, Any] | None = None) -> Settings:
        """Return the settings that students start from, adapted to `dataset`, with `changes` by field name."""
        lesson_changes = {resolve_setting_name(key): value for key, value in self.settings.items()}
        return load_preset(self.preset).resolve_settings(dataset, {**lesson_changes, **(changes or {})})

    def resolve_page_settings(self, page: LessonPage, task_type: type[Task] = ClassificationTask) -> Settings:
        settings = self.resolve_settings(self.get_subject(page), task_type)
        if self.source.curve_name or task_type is RegressionTask:
            return apply_changes(settings, page.settings, RegressionTask)
        return settings.with_changes(page.settings)

    def get_subject(self, page: LessonPage) -> Variant:
        """Return the variant that `page` selects, trains last or shows last, or the latest trained, or the first."""
        for labels in ([page.selected_label], page.trained_labels, page.shown_labels, self.list_earlier_labels(page)):
            if labels and labels[-1]:
                return self.get_variant(labels[-1])
        return self.variants[0] if self.variants else self.last_variant

    def list_earlier_labels(self, page: LessonPage) -> list[str]:
        """Return the labels that the pages before `page` train, in order."""
        return [label for earlier in self.pages[: self.pages.index(page)] for label in earlier.trained_labels]

    def list_page_labels(self, page: LessonPage) -> list[str]:
        """Return the labels of the variants that `page` shows once they are trained."""
        if page.shown_labels is None:
            return self.labels
        named_labels = {*page.shown_labels, *page.trained_labels, page.selected_label}
        return [label for label in self.labels if label in named_labels]

    def find_result_page(self, labels: Collection[str]) -> LessonPage:
        """Return the page that trains the last of `labels`, and so shows results about them, or else the last page."""
        remaining_labels = set(labels)
        for page in self.pages:
            remaining_labels -= set(page.trained_labels)
            if not remaining_labels:
                break
        return page

    def plan_training(self, dataset: Dataset, labels: Collection[str] | None = None) -> TrainingPlan:
        """Plan every seed of the variants in `labels`, or of all the variants. A single neuron needs no run."""
        variants = [
            (variant.label, self.resolve_settings(variant, find_task_type(dataset)))
            for variant in self.variants
            if not variant.neuron and (labels is None or variant.label in labels)
        ]
        return plan_variants(dataset, variants, self.seed_count, self.title)

    def select_latest_runs(self, runs: Iterable[Run]) -> list[Run]:
        """Return the runs from the most recent start of this lesson. `runs` must be ordered from oldest to newest."""
        lesson_runs = [run for run in runs if run.family == self.title]
        groups = set()
        for variant in self.variants:
            variant_runs = [run for run in lesson_runs if run.variant == variant.label]
            if variant_runs:
                settings = self.resolve_settings(variant, type(variant_runs[-1].task))
                groups.update([run.group for run in variant_runs if run.settings == settings][-1:])
        return [run for run in lesson_runs if run.group in groups]


@lru_cache(maxsize=8)
def _generate_dataset(source: DataSource) -> Dataset:
    return load_dataset(source)


def _require_choice(key: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"{key}: there is no “{value}”. {suggest_alternatives(value, list(choices))}")


def list_bundled_lessons() -> dict[str, Path]:
    """Return the paths by lesson name, in `COURSE_ORDER`."""
    paths = {_parse_lesson_number(path): path for path in (RESOURCE_DIRECTORY / "lessons").glob("*.toml")}
    return {paths[number].stem.split("-", 1)[1]: paths[number] for number in COURSE_ORDER}


def _parse_lesson_number(path: Path) -> str:
    return path.name.split("-")[0].lstrip("0")


def get_lesson_numbers() -> dict[str, str]:
    """Return each bundled lesson's letter or number, such as "B" or "4", by its name."""
    return {name: _parse_lesson_number(path) for name, path in list_bundled_lessons().items()}


def load_lesson(name: str) -> Lesson:
    """Load a bundled lesson by its name, number or letter, or any lesson by its path."""
    bundled_paths = list_bundled_lessons()
    name = {number: key for key, number in get_lesson_numbers().items()}.get(name.upper(), name)
    path = bundled_paths.get(name.lower(), Path(name))
    if not path.suffix and not path.exists():
        message = f"There is no lesson “{name}”. {suggest_alternatives(name, list(bundled_paths))}"
        raise InputError(message, code="unknown-lesson")
    with report_file_errors(path):
        try:
            defaults = {"name": name.lower() if name.lower() in bundled_paths else path.stem}
            lesson = Lesson.model_validate(defaults | read_toml(path))
        except ValidationError as error:
            raise convert_validation_error(error) from error
    if lesson.data and not lesson.source.is_generated:  # a data path is relative to the lesson file
        return lesson.model_copy(update={"data": (path.parent / lesson.data).absolute()})
    return lesson
