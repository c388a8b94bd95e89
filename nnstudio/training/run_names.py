"""Generates names for runs from the settings in which each differs from the others."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from math import prod

from nnstudio.nn.architecture import Architecture
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.layer_spec import MIN_WRITTEN_REPEATS
from nnstudio.training.data_options import get_data_options
from nnstudio.training.run import Run
from nnstudio.training.settings import SETTING_SPECS, Settings

SHORT_LABELS = {"learning_rate": "rate", "batch_size": "batch", "l2": "λ", "warmup": "warm-up"}
UNLABELED_SETTINGS = ("activation", "cost", "optimizer")  # their values identify them
MAX_LISTED_DIFFERENCES = 3  # with more, a name lists only the settings in which its run differs from the majority


def describe_setting(settings: Settings, name: str) -> str:
    """Return text such as "rate 0.5" or "relu"."""
    text = settings.format_value(name)
    return text if name in UNLABELED_SETTINGS else f"{SHORT_LABELS.get(name, name.replace('_', ' '))} {text}"


def generate_run_names(runs: Iterable[Run]) -> dict[str, str]:
    """Return a name for each run id. A run is compared with those from the same preset and dataset."""
    names, families = {}, defaultdict(list)
    for run in runs:
        if run.group:
            seed = "" if run.variant.startswith("seed ") else f" · seed {run.settings.seed}"
            names[run.id] = run.name or f"{run.variant}{seed}"
        else:
            families[run.family, "points" if run.source.is_points else run.source.name].append(run)
    for members in families.values():
        counters = {name: Counter(getattr(run.settings, name) for run in members) for name in SETTING_SPECS}
        majority = {name: counter.most_common(1)[0][0] for name, counter in counters.items() if len(counter) > 1}
        data_differences = _describe_data_differences(members)
        for run in members:
            words = [*_describe_origin(run), *data_differences[run.id], *_describe_differences(run.settings, majority)]
            names[run.id] = run.name or " · ".join(words + ["continued"] * run.is_continuation)
    return names


def _describe_origin(run: Run) -> list[str]:
    if run.family in ("points", "curve") and run.source.is_points:
        return [run.source.name]
    return [run.family or "run", *([run.source.name] if run.source.path else [])]


def _describe_differences(settings: Settings, majority: dict[str, object]) -> list[str]:
    """`majority` has the most frequent value of each setting that varies among the compared runs."""
    lists_all = len(majority) <= MAX_LISTED_DIFFERENCES
    names = [name for name, value in majority.items() if lists_all or getattr(settings, name) != value]
    if "cost" in names and "output" in names and settings.output == find_cost(settings.cost).default_output:
        names.remove("output")
    words = [describe_setting(settings, name) for name in names if name != "steering"]
    return words + ["steered"] * bool(settings.overrides)


def _describe_data_differences(runs: Sequence[Run]) -> dict[str, list[str]]:
    """Return, by run id, the data options in which a run differs from another on data of the same name."""
    options = {run.id: get_data_options(run.source).items() for run in runs}
    shared: dict[str, set[tuple[str, str]]] = {}
    for run in runs:
        shared.setdefault(run.source.name, set(options[run.id])).intersection_update(options[run.id])
    return {
        run.id: [" ".join(option) for option in options[run.id] if option not in shared[run.source.name]]
        for run in runs
    }


def describe_shared_settings(runs: Sequence[Run]) -> str:
    """Return the main settings that all `runs` have in common, as one line."""
    descriptions = [_list_main_settings(run) for run in runs]
    first = descriptions[0] if descriptions else []
    return ", ".join(item for item in first if all(item in other for other in descriptions))


def _list_main_settings(run: Run) -> list[str]:
    settings = run.settings
    names = ["activation"] * bool(settings.hidden) + ["cost", "init", "optimizer", "learning_rate", "batch_size"]
    optional_names = ("batch_norm", "warmup", "l2", "dropout", "distortion", "pen_styles", "scribbles", "label_noise")
    names += [name for name in optional_names if getattr(settings, name)]
    names += ["made_inputs"] * bool(settings.engineered_features) + ["steering"] * bool(settings.overrides)
    custom = run.custom
    replaced = {"activation": custom.model, "cost": custom.loss_name, "optimizer": custom.optimizer_name}
    names = [name for name in names if not replaced.get(name)]
    examples = f"{run.split_sizes.train:,} {run.preprocessor.example_noun} of {run.source.name}"
    return [
        format_architecture(run.architecture),
        *(describe_setting(settings, name) for name in names),
        *([f"own {custom.describe_parts()}"] if custom else []),
        examples,
    ]


def format_architecture(architecture: Architecture) -> str:
    """Return text such as "784 → 30 → 10", or "784 → 64 × 40 → 10" for a repeated layer."""
    words = [f"{prod(architecture.input_shape):,}"]
    for layer, copies in groupby(architecture.hidden):
        word, count = f"{layer:,}" if isinstance(layer, int) else str(layer), len(list(copies))
        words += [f"{word} × {count}"] if count >= MIN_WRITTEN_REPEATS else [word] * count
    return " → ".join([*words, f"{architecture.output_count:,}"])
