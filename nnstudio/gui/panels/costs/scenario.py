"""The descent paths to draw: those of a lesson's page, or a comparison of costs, optimizers or learning rates."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from nnstudio.analysis.single_neuron import NEURON_OPTIMIZERS
from nnstudio.gui.panels.costs.curves import PlottedCost
from nnstudio.gui.plots.chart import LegendKey
from nnstudio.lessons.pages import LessonPage
from nnstudio.lessons.schema import Lesson
from nnstudio.nn.cost_list import COST_NAMES
from nnstudio.training.settings import Settings

COMPARISONS = BY_COST, BY_OPTIMIZER, BY_RATE = ("By cost", "By optimizer", "By rate")
RATE_FACTORS = (0.1, 1, 10)
MAX_STEP_COUNT = 2000  # paths are recomputed for each movement of the start


class DescentConfig(NamedTuple):
    cost: str
    optimizer: str
    learning_rate: float
    step_count: int

    @classmethod
    def from_settings(cls, settings: Settings) -> DescentConfig:
        return cls(settings.cost, settings.optimizer, settings.learning_rate, min(settings.epochs, MAX_STEP_COUNT))


class LessonScenario(NamedTuple):
    start: tuple[float, float]  # (weight, bias)
    dataset_name: str  # a key of `NEURON_DATASETS`
    surface_config: DescentConfig  # the landscape shows its cost
    configs: Mapping[LegendKey, DescentConfig]
    published_outputs: Mapping[tuple[tuple[float, float] | None, DescentConfig], float]  # by start and configuration


def create_lesson_scenario(
    lesson: Lesson, page: LessonPage | None, shown_labels: Collection[str], own_settings: Settings
) -> LessonScenario:
    """Return the paths of the single neurons in `shown_labels`. A page with controls adds one for `own_settings`."""
    variants = lesson.neuron_variants
    configs = {variant.label: DescentConfig.from_settings(lesson.resolve_settings(variant)) for variant in variants}
    shown = [variant for variant in variants if variant.label in shown_labels]
    named_labels = [*(page.shown_labels or []), *page.trained_labels] if page else []
    last = ([variant for variant in variants if variant.label in named_labels] or variants)[-1]
    labels = {configs[variant.label]: variant.label for variant in shown}  # all the paths share one start

    costs = {config.cost for config in configs.values()}
    compares_costs = len(costs) == len(set(configs.values())) > 1 and costs <= set(COST_NAMES)
    paths = {
        LegendKey(label, COST_NAMES.index(config.cost) if compares_costs else list(configs).index(label)): config
        for config, label in labels.items()
    }
    if page and {"learning-rate", "optimizer"} & set(page.controls):
        optimizer, rate = own_settings.optimizer, own_settings.learning_rate
        key = LegendKey(f"Yours: {optimizer}, η = {rate:g}", len(variants))
        paths[key] = configs[last.label]._replace(optimizer=optimizer, learning_rate=rate)
    published = {
        (variant.neuron, configs[variant.label]): variant.published
        for variant in variants
        if isinstance(variant.published, float)
    }
    paths = {} if page and page.ask else paths  # they would answer the question
    return LessonScenario(last.neuron or (0, 0), lesson.neuron_data, configs[last.label], paths, published)


def create_comparison(
    comparison: str, costs: Sequence[PlottedCost], base: DescentConfig
) -> dict[LegendKey, DescentConfig]:
    """Return variations of `base` in the field that `comparison`, one of `COMPARISONS`, names."""
    if comparison == BY_OPTIMIZER:
        return {LegendKey(name, index): base._replace(optimizer=name) for index, name in enumerate(NEURON_OPTIMIZERS)}
    if comparison == BY_RATE:
        rates = [factor * base.learning_rate for factor in RATE_FACTORS]
        return {
            LegendKey(f"η = {rate:g}", index): base._replace(learning_rate=rate) for index, rate in enumerate(rates)
        }
    return {LegendKey(plotted.name, plotted.color_index): base._replace(cost=plotted.cost) for plotted in costs}
