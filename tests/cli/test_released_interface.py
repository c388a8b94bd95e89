"""Every flag, JSON key, exported name and CSV header of release 2.0.0 is still present. Additions are allowed.

released_interface.json holds what the `collect_` functions returned for that release.
"""

import argparse
import json
import tomllib
from pathlib import Path

import numpy as np
import onnx
import pytest

from nnstudio.data.dataset import load_mnist
from tests.helpers import (
    SMALL_RUN_FLAGS,
    collect_key_paths,
    draw_image,
    make_fruit_rows,
    make_number_strokes,
    write_drawings,
    write_rows,
)

SNAPSHOT_PATH = Path(__file__).with_name("released_interface.json")


class ParserCaptured(BaseException):
    """Carries the root parser out of the command line's entry point."""


def collect_flags(nnstudio):
    """Return, by command, a line for each flag with its arity, each choice, and each positional argument."""

    def capture_parser(parser, *_):
        raise ParserCaptured(parser)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(ParserCaptured) as captured:
        patch.setattr(argparse.ArgumentParser, "parse_args", capture_parser)
        nnstudio("train --help")
    [root] = captured.value.args
    [commands] = [action.choices for action in root._actions if action.nargs == argparse.PARSER]
    flags = {}
    for command, parser in {"nnstudio": root, **commands}.items():
        positionals = [action for action in parser._actions if not action.option_strings]
        flags[command] = lines = []
        for action in parser._actions:
            arity = {None: "takes a value", 0: "takes no value", "?": "may take a value"}.get(
                action.nargs, "takes many"
            )
            choices = action.choices or (action.metavar.split("|") if "|" in (action.metavar or "") else [])
            for flag in action.option_strings or [f"argument {positionals.index(action) + 1}"]:
                lines += [f"{flag} {arity}", *(f"{flag} accepts {choice}" for choice in choices)]
                lines += [f"{flag} is optional"] * (not action.required)
    return flags


def write_inputs():
    write_rows(Path("fruit.csv"), make_fruit_rows())
    write_rows(Path("with-ids.csv"), [[index or "id", *row] for index, row in enumerate(make_fruit_rows(5))])
    write_rows(Path("pixels.csv"), load_mnist().test[:3].inputs)
    write_drawings(Path("number.jsonl"), [("27", make_number_strokes("27"))])
    draw_image([[(0.5, 0.2), (0.5, 0.8)]]).save("one.png")


def collect_json_keys(nnstudio):
    write_inputs()
    lesson_path = SNAPSHOT_PATH.parents[1] / "storage" / "version_2" / "neuron-lesson.toml"
    commands = {
        "describe a table": "describe fruit.csv",
        "describe points": "describe points:xor",
        "train": "train --data fruit.csv --epochs 1 --out table.safetensors",
        "predict a row": "predict --model table.safetensors fruit.csv",
        "predict an image": "predict one.png",
        "predict a number": "predict number.jsonl",
        "evaluate": "evaluate --model table.safetensors fruit.csv",
        "sweep": "sweep --data fruit.csv --epochs 1 --vary seed=1 --processes 1",
        "list lessons": "lesson",
        "run a lesson": f"lesson '{lesson_path}'",
    }
    outputs = {name: nnstudio(f"{command} --json") for name, command in commands.items()}
    outputs["train, last line"] = outputs["train"].pop()
    keys = {name: collect_key_paths(lines) for name, lines in outputs.items()}
    return keys | {"lesson numbers": [f"{line['number']} {line['name']}" for line in outputs["list lessons"]]}


def collect_exported_names(nnstudio):
    write_inputs()
    names = {}
    for kind, flags in {
        "image": f"{SMALL_RUN_FLAGS} --hidden conv2:5,pool,4",
        "table": "--data fruit.csv --hidden 4",
    }.items():
        nnstudio(f"train {flags} --epochs 1 --out {kind}.safetensors")
        for suffix in ("npz", "onnx", "csv", "toml"):
            nnstudio(f"export {kind}.safetensors {kind}.{suffix}")
        with np.load(f"{kind}.npz") as arrays:
            names[f"{kind} npz"] = list(arrays)
        model = onnx.load(f"{kind}.onnx")
        for section in ("input", "output", "initializer"):
            names[f"{kind} onnx {section}"] = [tensor.name for tensor in getattr(model.graph, section)]
        names[f"{kind} onnx metadata"] = [entry.key for entry in model.metadata_props]
        names[f"{kind} history"] = read_first_line(f"{kind}.csv").split(",")
        names[f"{kind} preset"] = list(tomllib.loads(Path(f"{kind}.toml").read_text("utf-8")))
    for kind, file in [
        ("image", "one.png"),
        ("image", "pixels.csv"),
        ("table", "fruit.csv"),
        ("table", "with-ids.csv"),
    ]:
        nnstudio(f"predict --model {kind}.safetensors {file} --out predictions.csv --force")
        names[f"predictions for {file}"] = [read_first_line("predictions.csv")]
    return names


def read_first_line(path):
    return Path(path).read_text("utf-8").splitlines()[0]


@pytest.mark.parametrize("collect", [collect_flags, collect_json_keys, collect_exported_names])
def test_every_released_name_is_present(collect, nnstudio):
    released = json.loads(SNAPSHOT_PATH.read_text("utf-8"))[collect.__name__.removeprefix("collect_")]
    current = collect(nnstudio)
    missing = [(group, name) for group in released for name in released[group] if name not in current.get(group, ())]
    assert missing == []
