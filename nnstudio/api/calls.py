"""What every call of the API does: it names keywords in its messages, and restores the process's BLAS threads."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import Any

import numpy as np
from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from nnstudio.data.read_options import ReadOptions
from nnstudio.errors import InputError, convert_validation_error
from nnstudio.parallel.thread_pool import configure_numpy
from nnstudio.training.settings import SETTING_SPECS, to_flag_name

DATA_KEYWORDS = (
    "test_data",
    "noise",
    "count",
    *(name for name in ReadOptions.model_fields if name != "reader_version"),
)
KEYWORDS = (*SETTING_SPECS, *DATA_KEYWORDS, "preset", "backbone")
# A flag, and its value if that cannot be the sentence's next word.
FLAG_PATTERN = re.compile(
    rf"--({'|'.join(map(to_flag_name, KEYWORDS))})\b"
    r"(?: (yes|no|first|last|classification|regression|pictures|features|text|cp1252|gbk|\d+(?:x\d+)?)\b)?"
)
# A setting that is spelt with dashes, except in the syntax of `steering`.
DASHED_PATTERN = re.compile(rf"\b({'|'.join(to_flag_name(name) for name in KEYWORDS if '_' in name)})\b(?![=-])")


def convert_flags_to_keywords(text: str) -> str:
    """Return a message of the command line with, for example, task="regression" for --task regression."""

    def format_keyword(match: re.Match[str]) -> str:
        name, value = match[1].replace("-", "_"), match[2]
        if value is None:
            return name
        return f"{name}=" + {"yes": "True", "no": "False"}.get(value, value if value.isdecimal() else f'"{value}"')

    text = re.sub(r"--data ([a-z]+:[a-z]+)", r'load_dataset("\1")', text).replace("--force", "force=True")
    return DASHED_PATTERN.sub(lambda match: match[0].replace("-", "_"), FLAG_PATTERN.sub(format_keyword, text))


def print_message(text: str) -> None:
    print(convert_flags_to_keywords(text), file=sys.stderr)


def convert_numpy_values(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return `keywords` with Python's numbers and lists in place of NumPy's."""
    return {
        name: value.tolist() if isinstance(value, np.generic | np.ndarray) else value
        for name, value in keywords.items()
    }


class _BlasLimit:
    """Limits BLAS to one thread while any call is active. Calls may nest, and may overlap on several threads."""

    def __init__(self) -> None:
        self._lock, self._call_count, self._limits = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._call_count:
                self._limits.enter_context(threadpool_limits(1, "blas"))
                configure_numpy()  # it acts only once, so now is the time when its effect is certain to be undone
            self._call_count += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._call_count -= 1
            if not self._call_count:
                self._limits.close()


_blas_limit = _BlasLimit()


@contextmanager
def enter_call() -> Iterator[None]:
    """Wrap the body of a public function. With one BLAS thread, results equal those of the command line."""
    try:
        with _blas_limit:
            yield
    except InputError as error:
        error.reason, error.setting = convert_flags_to_keywords(error.reason), error.setting.replace("-", "_")
        error.args = error.reason, error.setting
        raise


@contextmanager
def report_validation_errors() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise convert_validation_error(error) from None
