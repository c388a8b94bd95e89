"""The commands and their flags."""

import argparse
from pathlib import Path
from typing import NoReturn

from nnstudio.cli.backbone import add_backbone_flag, apply_backbone_flag
from nnstudio.cli.read_flags import add_dataset_flags, add_read_flags
from nnstudio.cli.setting_flags import add_setting_flags
from nnstudio.data.synthetic.points import GENERATORS
from nnstudio.errors import InputError
from nnstudio.export.formats import EXPORT_FORMATS
from nnstudio.version import __version__


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.", code="invalid-argument")


def run_command(argv: list[str]) -> int:
    """Run the command that `argv` names, and return its exit status."""
    argv = list(argv)
    for flag in ("--cost", "--loss", "--activation", "--prompt"):
        while flag in argv[:-1]:  # argparse would parse a separate formula such as -y*ln(a) as a flag
            index = argv.index(flag)
            argv[index : index + 2] = [f"{flag}={argv[index + 1]}"]
    arguments = create_parser().parse_args(argv)
    apply_backbone_flag(arguments)
    return _dispatch_command(arguments)


def _dispatch_command(arguments: argparse.Namespace) -> int:
    """Import only the module of `arguments.command`, since importing all of them would slow every launch."""
    match arguments.command:
        case "describe":
            from nnstudio.cli.describe import run_describe_command

            return run_describe_command(arguments)
        case "train":
            from nnstudio.cli.train import run_train_command

            return run_train_command(arguments)
        case "predict":
            from nnstudio.cli.predict import run_predict_command

            return run_predict_command(arguments)
        case "evaluate":
            from nnstudio.cli.evaluate import run_evaluate_command

            return run_evaluate_command(arguments)
        case "generate":
            from nnstudio.cli.generate import run_generate_command

            return run_generate_command(arguments)
        case "sweep":
            from nnstudio.cli.sweep import run_sweep_command

            return run_sweep_command(arguments)
        case "lesson":
            from nnstudio.cli.lesson import run_lesson_command

            return run_lesson_command(arguments)
        case "export":
            from nnstudio.cli.export import run_export_command

            return run_export_command(arguments)
        case "submit":
            from nnstudio.cli.submit import run_submit_command

            return run_submit_command(arguments)
        case "grade":
            from nnstudio.cli.grade import run_grade_command

            return run_grade_command(arguments)
    raise AssertionError(f"no handler for the command {arguments.command}")


def create_parser() -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = _ArgumentParser(
        "nnstudio",
        usage="nnstudio [RUN]\n       nnstudio COMMAND ...",
        description="Watch a neural network learn handwritten digits. With no command, the window opens.",
    )
    parser.add_argument("--version", action="version", version=f"NN Studio {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", prog="nnstudio", required=True)
    for name, help_text, add_arguments in [
        ("describe", "show how data is read", _add_describe_arguments),
        ("train", "train a network", _add_train_arguments),
        ("predict", "classify images, stroke files or tables", _add_predict_arguments),
        ("evaluate", "score a model on labelled data", _add_evaluate_arguments),
        ("generate", "continue a text with a language model", _add_generate_arguments),
        ("sweep", "train once for each value of a setting", _add_sweep_arguments),
        ("lesson", "list the lessons, or run one and check its claims", _add_lesson_arguments),
        ("export", "write a run for other programs", _add_export_arguments),
        ("submit", "write the hand-in for an assignment", _add_submit_arguments),
        ("grade", "grade the hand-ins for an assignment", _add_grade_arguments),
    ]:
        subparser = subparsers.add_parser(name, help=help_text, description=f"{help_text.capitalize()}.")
        subparser.set_defaults(command=name)
        add_arguments(subparser)
    return parser


def _add_describe_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_flags(parser)
    _add_json_flag(parser)
    parser.add_argument("data", type=Path, metavar="DATA", help="a file or directory")


def _add_train_arguments(parser: argparse.ArgumentParser) -> None:
    _add_training_flags(parser)
    parser.add_argument(
        "--out", type=Path, metavar="RUN", help="save the run here, not among the window's runs; replaces only a run"
    )


def _add_predict_arguments(parser: argparse.ArgumentParser) -> None:
    _add_inference_flags(parser)
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    parser.add_argument(
        "--out", type=Path, metavar="OUT.csv", help="write the predictions as a table, as Kaggle takes it"
    )
    parser.add_argument("--force", action="store_true", help="replace OUT.csv if it exists")
    parser.add_argument("--no-cutting", action="store_true", help="read each image as one character, never a number")


def _add_generate_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", type=Path, metavar="RUN", required=True, help="a run that was trained on text")
    add("--prompt", default="", metavar="TEXT", help="the text to continue; it is printed first")
    add("--length", type=int, default=300, metavar="N", help="the characters to add (default: 300)")
    add("--temperature", type=float, default=1, metavar="T", help="lower is more predictable; 0 is fixed (default: 1)")
    add("--seed", type=int, metavar="N", help="gives the same text again")
    _add_json_flag(parser)


def _add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    _add_inference_flags(parser)
    help_text = "its test split, or else all of it; of the run's own data, the held-out split"
    parser.add_argument("data", type=Path, metavar="DATA", help=help_text)


def _add_sweep_arguments(parser: argparse.ArgumentParser) -> None:
    _add_training_flags(parser)
    parser.add_argument(
        "--vary",
        action="append",
        required=True,
        metavar="NAME=V1,V2,...",
        help="such as learning-rate=0.1,1 or hidden=30,100x30,conv8:5xpool; repeat it for every combination",
    )
    parser.add_argument("--seeds", type=int, default=1, metavar="N", help="runs for each value (default: 1)")
    parser.add_argument("--processes", type=int, metavar="N", help="runs at a time (default: one a core)")


def _add_lesson_arguments(parser: argparse.ArgumentParser) -> None:
    _add_json_flag(parser)
    parser.add_argument("name", nargs="?", metavar="NAME", help="a lesson's name or number, or a lesson file")


def _add_export_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="RUN")
    parser.add_argument("out", type=Path, metavar="OUT", help=f"ending in {', '.join(EXPORT_FORMATS)}")
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")
    add_backbone_flag(parser)


def _add_submit_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lesson", metavar="LESSON", help="the assignment's file, or a bundled one's name")
    parser.add_argument("runs", type=Path, nargs="*", metavar="RUN", help="each goal takes the best of them")
    parser.add_argument("--student-id", required=True, metavar="ID", help="as in your teacher's list")
    parser.add_argument("--name", default="", help="your name")
    parser.add_argument("--notes", default="", metavar="TEXT", help="what you tried, and what you found")
    parser.add_argument(
        "--answer",
        action="append",
        default=[],
        metavar="GOAL=TEXT",
        help='by the goal\'s number: 3="Because…" for a written goal, 2.loss=0.1234 for a value by hand; repeat it',
    )
    parser.add_argument("--out", type=Path, required=True, metavar="OUT.html")
    parser.add_argument("--force", action="store_true", help="replace OUT.html if it exists")


def _add_grade_arguments(parser: argparse.ArgumentParser) -> None:
    _add_json_flag(parser)
    parser.add_argument("lesson", metavar="LESSON", help="the assignment's file, or a bundled one's name")
    parser.add_argument("hand_ins", type=Path, metavar="DIRECTORY_OR_ZIP", help="such as the zip from Moodle or Canvas")
    parser.add_argument("--out", type=Path, metavar="OUT.csv", help="write the gradebook, or the filled roster")
    parser.add_argument("--roster", type=Path, metavar="SHEET.csv", help="fill a column of your sheet, by ID or email")
    parser.add_argument("--column", metavar="HEADING", help="the roster's column (default: the assignment's title)")
    parser.add_argument("--force", action="store_true", help="replace OUT.csv or, without --out, the roster itself")


def _add_training_flags(parser: argparse.ArgumentParser) -> None:
    add_setting_flags(parser)
    add_backbone_flag(parser)
    help_text = f"a file, a directory, or points:{'|'.join(GENERATORS)} (default: the bundled MNIST)"
    parser.add_argument("--data", type=Path, metavar="PATH", help=help_text)
    add_dataset_flags(parser)
    _add_json_flag(parser)


def _add_inference_flags(parser: argparse.ArgumentParser) -> None:
    help_text = "a run or network2.py file (default: the pretrained model)"
    parser.add_argument("--model", type=Path, metavar="RUN", help=help_text)
    add_backbone_flag(parser)
    add_read_flags(parser, for_training=False)
    _add_json_flag(parser)


def _add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object a line, and nothing else")
