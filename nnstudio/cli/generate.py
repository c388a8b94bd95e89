"""The generate command."""

from argparse import Namespace
from unicodedata import category

from nnstudio.analysis.generation import generate_text
from nnstudio.cli.output import print_json, print_result
from nnstudio.storage.run_file import open_model
from nnstudio.tasks.next_token import format_character


def run_generate_command(arguments: Namespace) -> int:
    run = open_model(arguments.model)
    text = generate_text(run, arguments.prompt, arguments.length, arguments.temperature, arguments.seed)
    if arguments.json:
        print_json({"prompt": arguments.prompt, "text": text})
    else:
        print_result("".join(map(_escape_control_character, arguments.prompt + text)))
    return 0


def _escape_control_character(character: str) -> str:
    """A model writes whatever its text held, and a terminal would obey an escape sequence."""
    return format_character(character) if category(character) == "Cc" and character not in "\n\t" else character
