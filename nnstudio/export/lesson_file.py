"""A starting lesson file that trains the given runs again, for a teacher to edit."""

import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from textwrap import indent
from typing import Any

import tomli_w

from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.errors import InputError
from nnstudio.export.reproduction import FIELDS_WITHOUT_FLAGS, format_image_size
from nnstudio.lessons.schema import Lesson, Variant
from nnstudio.storage.loading import load_dataset
from nnstudio.tasks.base import Task
from nnstudio.tasks.registry import find_task_type
from nnstudio.training.presets import list_preset_names
from nnstudio.training.run import Run
from nnstudio.training.run_names import describe_setting
from nnstudio.training.settings import SETTING_SPECS, Settings, to_flag_name

MAX_VARIANTS, MAX_SEED_COUNT = 50, 20  # the limits of a lesson's `runs` and `seeds`
IMAGE_FIELDS = {"image_size", "color"}  # the read options that a lesson has keys for

TEMPLATE = """\
# Edit this file and save it: NN Studio shows each change at once. Help > For teachers explains the keys.
{header}
[[pages]]
title = "The question"
text = \"\"\"
Say here what to look for. The text is **Markdown**.
\"\"\"
show = []

[[pages]]
title = "Train"
text = \"\"\"
Train, and watch the curves.
\"\"\"
{train}
[[pages]]
title = "Explain"
{question}
{runs}
# Goals make this lesson an assignment. To use an example, remove the "# " from each of its lines.

# [[goals]]
# text = "Reach the target with a small network."
# points = 2
{figure_goal}
# [[goals]]
# text = "Work out one step of backpropagation."
# points = 3
# by-hand = ["output", "loss", "output-delta", "hidden-delta", "gradient", "new-weight"]

# [[goals]]
# text = "Explain why your network works."
# points = 2
# written = true
"""


def check_lesson_runs(runs: Sequence[Run], names: Mapping[str, str]) -> None:
    """Raise `InputError` if no lesson can train `runs` again. `names` is by run id. This reads no file."""
    if not runs:
        raise _create_error("No run is checked. Train some runs, and check those that the lesson should compare.")
    for run in runs:
        name, source = f"“{names[run.id]}”", run.source
        run.custom.require_absent("A lesson")
        if run.is_continuation:
            raise _create_error(f"{name} started from another run's weights, which a lesson cannot hold. Uncheck it.")
        if run.settings.my_drawings:
            raise _create_error(f"{name} was trained on your own drawings, which a lesson cannot hold. Uncheck it.")
        if source.points is not None:
            raise _create_error(
                f"{name} has points that were placed by hand. A lesson needs built-in points or a file."
            )
        options = source.model_dump(by_alias=True, exclude_none=True, exclude=FIELDS_WITHOUT_FLAGS | IMAGE_FIELDS)
        if not source.is_points and (flags := [f"--{to_flag_name(key)}" for key in options if key != "data"]):
            raise _create_error(
                f"{name} read its data with {' and '.join(flags)}, but a lesson reads its file with the defaults. "
                "Save the data in a form that needs no option, and train on that."
            )
        if _identify_data(source) != _identify_data(runs[0].source):
            raise _create_error(
                f"“{names[runs[0].id]}” and {name} were trained on different data, but a lesson has one dataset."
            )
    if (count := len(_group_by_seed(runs)[0])) > MAX_VARIANTS:
        raise _create_error(f"The checked runs have {count} different settings; a lesson's maximum is {MAX_VARIANTS}.")


def _create_error(message: str) -> InputError:
    return InputError(message, code="not-reproducible")


def _identify_data(source: DataSource) -> tuple[object, ...]:
    return (
        source.path and source.path.resolve(),
        source.resolved_noise,
        source.resolved_point_count,
        source.image_size,
        source.color,
    )


def encode_lesson(runs: Sequence[Run], names: Mapping[str, str], path: Path) -> bytes:
    """Return the lesson to save at `path`, which gives its title and the base of its data's relative path."""
    check_lesson_runs(runs, names)
    source = runs[0].source
    dataset = load_dataset(
        DataSource(**{name: getattr(source, name) for name in ("path", "noise", "point_count", *IMAGE_FIELDS)})
    )
    if run := next((run for run in runs if run.fingerprint not in (None, dataset.fingerprint)), None):
        raise _create_error(f"{source.name} has changed since “{names[run.id]}” was trained on it. Train it again.")
    variant_runs, seed_count = _group_by_seed(runs)
    title = " ".join(path.stem.replace("-", " ").replace("_", " ").split()) or "Lesson"
    header = {"title": title[0].upper() + title[1:], **_describe_data(source, path.parent)}
    header["preset"], changes = _choose_preset(header, variant_runs, find_task_type(dataset))
    shared = {key: value for key, value in changes[0].items() if all(other.get(key) == value for other in changes)}
    labels = _create_labels(variant_runs, names)
    run_tables = [
        _format_run(run, label, {key: value for key, value in run_changes.items() if key not in shared})
        for run, label, run_changes in zip(variant_runs, labels, changes, strict=True)
    ]
    question = "Which run learns best, and why?" if len(labels) > 1 else "What do the curves show?"
    text = TEMPLATE.format(
        header=_format_keys(header | ({"seeds": seed_count} if seed_count > 1 else {})) + _format_settings(shared),
        train=_format_keys({"train": labels}),
        question=_format_keys({"question": question}),
        runs="\n".join(run_tables),
        figure_goal=indent(_format_keys(_create_figure_goal(dataset, runs)), "# "),
    )
    Lesson.model_validate({"name": path.stem, **tomllib.loads(text)})  # never write a file that cannot be opened
    return text.encode()


def _group_by_seed(runs: Sequence[Run]) -> tuple[list[Run], int]:
    """Return a run for each `[[runs]]` table, and `seeds`, which needs as many consecutive seeds in every group."""
    groups: defaultdict[Settings, dict[int, Run]] = defaultdict(dict)
    for run in runs:
        groups[run.settings.with_changes({"seed": 0})].setdefault(run.settings.seed, run)
    seed_count = max(map(len, groups.values()))
    if seed_count <= MAX_SEED_COUNT and all(
        len(group) == max(group) - min(group) + 1 == seed_count for group in groups.values()
    ):
        return [group[min(group)] for group in groups.values()], seed_count
    return [run for group in groups.values() for run in group.values()], 1


def _describe_data(source: DataSource, directory: Path) -> dict[str, Any]:
    """Return the lesson's keys for `source`. MNIST needs none."""
    if (path := source.path) and not source.is_generated:
        path = path.parent.resolve() / path.name
        with suppress(ValueError):  # a path on another Windows drive stays absolute
            path = path.relative_to(directory.resolve(), walk_up=True)
    keys = {"data": path and path.as_posix(), "noise": source.noise, "count": source.point_count}
    keys |= {"image-size": source.image_size and format_image_size(source.image_size), "color": source.color}
    return {key: value for key, value in keys.items() if value is not None}


def _choose_preset(
    header: Mapping[str, Any], runs: Sequence[Run], task_type: type[Task]
) -> tuple[str, list[dict[str, Any]]]:
    """Return the preset that needs the fewest changes, and each run's changes. A tie goes to the first run's own."""
    changes_by_preset = {}
    for preset in sorted(list_preset_names(), key=lambda name: name != runs[0].family):
        with suppress(InputError, ValueError):  # the preset does not suit the data
            lesson = Lesson.model_validate({**header, "name": "", "preset": preset, "pages": [{"title": "Train"}]})
            changes_by_preset[preset] = [_find_changes(lesson, run.settings, task_type) for run in runs]
    return min(changes_by_preset.items(), key=lambda item: sum(map(len, item[1])))


def _find_changes(lesson: Lesson, settings: Settings, task_type: type[Task]) -> dict[str, Any]:
    """Return the changes with which `lesson` resolves to `settings`. One change can alter another's default."""
    values = {key: "all" if value is None else value for key, value in settings.to_flag_values().items()}
    changes: dict[str, Any] = {}
    for _ in SETTING_SPECS:
        resolved = lesson.resolve_settings(Variant(label="candidate", settings=changes), task_type)
        if not (names := settings.find_differences(resolved)):
            return changes
        changes |= {key: values[key] for key in map(to_flag_name, names)}
    raise _create_error(f"The preset {lesson.preset} cannot give these settings.")


def _create_labels(runs: Sequence[Run], names: Mapping[str, str]) -> list[str]:
    """Return a unique label for each run: the name that the user gave it, or the settings that set it apart."""
    varied_names = [name for name in SETTING_SPECS if len({getattr(run.settings, name) for run in runs}) > 1]
    labels: list[str] = []
    for run in runs:
        description = ", ".join(describe_setting(run.settings, name) for name in varied_names)
        label = run.name or (description if len(varied_names) <= 2 else "") or run.variant or names[run.id]
        while label in labels:
            label = f"{label} ({len(labels) + 1})"
        labels.append(label)
    return labels


def _create_figure_goal(dataset: Dataset, runs: Sequence[Run]) -> dict[str, Any]:
    parameter_count = max(run.architecture.size.parameter_count for run in runs)
    if dataset.is_text:
        return {"figure": "test-loss", "at-most": 2.2, "max-parameters": parameter_count}
    figure, minimum = ("test-accuracy", 90) if dataset.classes else ("test-r2", 0.8)
    return {"figure": figure, "at-least": minimum, "max-parameters": parameter_count}


def _format_run(run: Run, label: str, changes: Mapping[str, Any]) -> str:
    is_partial = run.status in ("stopped", "unfinished")
    comment = f"# This run was stopped early. The lesson trains all {run.settings.epochs} epochs.\n" * is_partial
    return f"{comment}[[runs]]\n{_format_keys({'label': label})}{_format_settings(changes)}"


def _format_value(value: object) -> str:
    """Return TOML on one line. `tomli_w` would give each item of an array a line of its own."""
    if isinstance(value, list):
        return f"[{', '.join(map(_format_value, value))}]"
    return tomli_w.dumps({"key": value}).removeprefix("key = ").rstrip("\n")


def _format_keys(table: Mapping[str, object]) -> str:
    return "".join(f"{key} = {_format_value(value)}\n" for key, value in table.items())


def _format_settings(changes: Mapping[str, object]) -> str:
    pairs = ", ".join(f"{key} = {_format_value(value)}" for key, value in changes.items())
    return f"settings = {{ {pairs} }}\n" if changes else ""
