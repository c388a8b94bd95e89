"""Named cost formulas, stored as `name = "formula"`. A run stores the formula itself, so it opens anywhere.

A new cost cannot take a built-in name. But a release may add a built-in name that a saved cost already has, and the
saved cost then shadows the built-in one.
"""

import re
from collections.abc import Callable
from pathlib import Path

import tomli_w

from nnstudio.errors import InputError, report_file_errors
from nnstudio.nn.cost_list import COST_ALIASES, is_built_in_cost, normalize_cost_text
from nnstudio.storage.files import get_data_directory, lock_resource, write_atomically
from nnstudio.training.presets import read_toml


def get_costs_path() -> Path:
    return get_data_directory() / "my-costs.toml"


def load_custom_costs() -> dict[str, str]:
    """Return the formulas by name."""
    path = get_costs_path()
    with report_file_errors(path):
        return {name: str(formula) for name, formula in read_toml(path).items()} if path.exists() else {}


def resolve_cost_name(text: str, show_note: Callable[[str], object] = lambda note: None) -> str:
    """Return the formula that is saved under the name `text`, or else `text`. `show_note` is told of shadowing."""
    name = _normalize_name(text)
    if not _is_valid_name(name):
        return text
    try:
        formula = load_custom_costs().get(name)
    except InputError as error:
        if not is_built_in_cost(name):
            raise
        show_note(f"“{name}” is taken as the built-in cost, because your kept costs cannot be read. {error}")
        return text
    if formula is not None and is_built_in_cost(name):
        show_note(describe_shadowing(name, formula))
    return text if formula is None else formula


def describe_shadowing(name: str, formula: str) -> str:
    """Return the note for a saved cost whose `name` is also built in."""
    remedy = f"use “{COST_ALIASES[name]}”" if name in COST_ALIASES else "keep yours under another name"
    return f"“{name}” means your kept cost, {formula}. For the built-in cost of that name, {remedy}."


def save_custom_cost(name: str, formula: str) -> str:
    """Return the normalised name. Raises `InputError` if another formula has that name."""
    name, formula = _normalize_name(name), normalize_cost_text(formula)
    if not _is_valid_name(name) or is_built_in_cost(name):
        raise InputError(
            "Give it a name of 3 to 30 letters, digits and dashes that no built-in cost has.", code="invalid-name"
        )
    with lock_resource("costs"):
        costs = load_custom_costs()
        if costs.get(name, formula) != formula:
            raise InputError(
                f"“{name}” is taken, by {costs[name]}. Choose another name, or forget that one first.",
                code="duplicate-name",
            )
        write_atomically(get_costs_path(), tomli_w.dumps(costs | {name: formula}).encode())
    return name


def delete_custom_cost(name: str) -> None:
    with lock_resource("costs"):
        remaining = {other: formula for other, formula in load_custom_costs().items() if other != name}
        write_atomically(get_costs_path(), tomli_w.dumps(remaining).encode())


def _normalize_name(name: str) -> str:
    return re.sub("[_ ]+", "-", name.strip().lower())


def _is_valid_name(name: str) -> bool:
    return bool(re.fullmatch(r"[^\W\d][\w-]{2,29}", name))
