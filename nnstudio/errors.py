"""The exception whose message is shown to users, and helpers that raise it."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError


class InputError(Exception):
    """A setting or a file that cannot be used. `message` names the cause, and `code` identifies it for programs."""

    def __init__(self, message: str, setting: str = "", *, code: str) -> None:
        super().__init__(message, setting)
        self.reason = message
        self.code = code  # short and in kebab case, such as "unknown-layer"
        self.setting = setting  # the flag name of the setting at fault, if any

    def __reduce__(self) -> tuple[object, ...]:
        """Worker processes send errors by pickle, which would call `__init__` without `code`."""
        return type(self).__new__, (type(self), *self.args), vars(self)

    def __str__(self) -> str:
        return f"{self.setting}: {self.reason}" if self.setting else self.reason


@contextmanager
def report_file_errors(path: Path) -> Iterator[None]:
    """Convert decoding and system errors to `InputError`, and prefix every message with `path`."""
    try:
        yield
    except InputError as error:
        error.reason, error.setting = f"{path}: {error}", ""
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: it is not UTF-8 text. If it is text, save it again as UTF-8.", code="not-utf-8"
        ) from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.", code="file-access") from error


def convert_validation_error(error: ValidationError) -> InputError:
    """Return the first problem of `error`, with the key that it concerns. List entries count from 1."""
    problems = error.errors()
    # A misspelt key also shows as a missing one, and the misspelling is the cause.
    first = next((problem for problem in problems if problem["type"] == "extra_forbidden"), problems[0])
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
    if first["type"] == "extra_forbidden":
        reason = "there is no such key"
    elif first["type"] == "value_error":
        reason = first["msg"].removeprefix("Value error, ")
    elif isinstance(first["input"], str | int | float):
        expected = (
            first["msg"]
            .removeprefix("Input ")
            .split(", unable to parse")[0]
            .replace("a valid integer", "a whole number")
        )
        actual = "but it is empty" if first["input"] == "" else f"not {repr(first['input'])[:40]}"
        reason = f"{expected.replace('a valid ', 'a ')}, {actual}"
    elif first["type"] == "too_long":
        reason = f"it has more than {first['ctx']['max_length']:,} entries, which is the maximum"
    else:
        reason = first["msg"].removeprefix("Input ")
    code = "unknown-key" if first["type"] == "extra_forbidden" else "invalid-value"
    return InputError(reason if reason.endswith((".", "?")) else f"{reason}.", key, code=code)


def suggest_alternatives(word: str, choices: list[str]) -> str:
    """Return a sentence that offers the closest of `choices` to `word`, or else lists them all."""
    matches = get_close_matches(word, choices, n=1) or get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean {matches[0]}?" if matches else f"Choose from: {', '.join(choices)}."
