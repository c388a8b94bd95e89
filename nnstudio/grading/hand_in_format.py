"""What the data blocks of a hand-in hold, and the limits on them. docs/formats.md describes the format.

The block "answers" is JSON, and each of "run-1", "run-2" and on is a run file. The limits apply to writing and to
reading alike, so a student learns at once of a file that the grader would reject.
"""

import re
from collections.abc import Mapping, Sequence
from copy import replace
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nnstudio.errors import InputError, convert_validation_error
from nnstudio.formatting import format_count
from nnstudio.grading.payload import decode_block, find_blocks
from nnstudio.storage.run_file import decode_run, encode_run
from nnstudio.training.resource_estimates import choose_inference_batch_size
from nnstudio.training.run import Run

HAND_IN_VERSION = 1
ANSWERS_BLOCK = "answers"

MAX_HAND_IN_BYTES = 100_000_000  # of the HTML file
MAX_ANSWERS_BYTES = 2_000_000
MAX_RUN_COUNT = 20
MAX_RUN_BYTES = 64_000_000  # of all run files together
MAX_RUN_HEADER_BYTES = 1_000_000  # settings, column and class names, and custom points
MAX_ACTIVATION_BYTES = 200_000_000  # of one batch of a run's forward pass
MAX_GOAL_COUNT = MAX_TYPED_VALUE_COUNT = 100
MAX_LINE_LENGTH = 200  # in characters: of an ID, a name or a typed value
MAX_TEXT_LENGTH = 50_000  # in characters: of the notes or a written answer

FIELD_DESCRIPTIONS = {
    "student_id": "The student ID",
    "student": "The name",
    "notes": "The text of the notes",
    "answers": "The answer to goal {}",
    "typed_values": "A value of goal {}",
    "run_names": "The hand-in",
}

type Line = Annotated[str, Field(max_length=MAX_LINE_LENGTH)]
type Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
type GoalIndex = Annotated[int, Field(ge=0, lt=MAX_GOAL_COUNT)]
type TypedValues = Annotated[dict[Line, Line], Field(max_length=MAX_TYPED_VALUE_COUNT)]


class _Versioned(BaseModel):
    version: int = Field(ge=1)


class Answers(_Versioned):
    """The JSON of the block "answers". Its keys are stored: changing one takes a new version, and a migration."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    student_id: Line
    student: Line
    notes: Text
    title: Text
    digest: Line
    answers: dict[GoalIndex, Text] = Field(max_length=MAX_GOAL_COUNT)
    typed_values: dict[GoalIndex, TypedValues] = Field(max_length=MAX_GOAL_COUNT)
    run_names: list[Line] = Field(max_length=MAX_RUN_COUNT)


def create_answers(**values: Any) -> Answers:
    """Raises `InputError` with a message for the student if one of `values` exceeds its limit."""
    try:
        return Answers(version=HAND_IN_VERSION, **values)
    except ValidationError as error:
        problem = error.errors()[0]
        key, *indices = problem["loc"]
        subject = FIELD_DESCRIPTIONS.get(str(key), str(key)).format(*(int(index) + 1 for index in indices[:1]))
        if problem["type"] not in ("string_too_long", "too_long"):
            raise InputError(f"{subject}: {problem['msg']}.", code="invalid-value") from error
        count = format_count(len(problem["input"]), "run" if key == "run_names" else "character")
        message = f"{subject} has {count}, and the maximum is {problem['ctx']['max_length']:,}."
        raise InputError(message, code="size-limit") from error


def encode_hand_in(answers: Answers, runs: Sequence[Run]) -> dict[str, bytes]:
    """Return the data of each block, by its name. The answers come first, so that a truncated file still has them."""
    blocks = {ANSWERS_BLOCK: answers.model_dump_json().encode()}
    _check_size("The answers", len(blocks[ANSWERS_BLOCK]), MAX_ANSWERS_BYTES)
    total_bytes = 0
    for number, (run, name) in enumerate(zip(runs, answers.run_names, strict=True), 1):
        try:
            blocks[f"run-{number}"] = data = encode_run(_remove_private_data(run))
            _decode_run(data)
        except InputError as error:
            raise InputError(f"The run “{name}” cannot be handed in: {error}", code=error.code) from error
        _check_size("The runs", total_bytes := total_bytes + len(data), MAX_RUN_BYTES)
    return blocks


def _check_size(subject: str, byte_count: int, max_bytes: int) -> None:
    if byte_count > max_bytes:
        message = f"{subject} take {byte_count / 1e6:,.1f} MB, and the maximum is {max_bytes / 1e6:.3g} MB."
        raise InputError(message, code="size-limit")


def decode_hand_in(content: bytes) -> tuple[Answers, list[Run], list[str]]:
    """Return the answers, the runs that can be read, and a sentence for each of the others."""
    if len(content) > MAX_HAND_IN_BYTES:
        message = f"it has {len(content) / 1e6:,.0f} MB, and the maximum is {MAX_HAND_IN_BYTES / 1e6:.0f} MB."
        raise InputError(message, code="size-limit")
    blocks = find_blocks(content, 1 + MAX_RUN_COUNT)
    if ANSWERS_BLOCK not in blocks:
        raise _explain_missing_answers(content)
    answers = _parse_answers(decode_block(blocks[ANSWERS_BLOCK], MAX_ANSWERS_BYTES))
    return answers, *_decode_runs(blocks, answers.run_names)


def _parse_answers(data: bytes) -> Answers:
    try:
        if (version := _Versioned.model_validate_json(data).version) > HAND_IN_VERSION:
            raise InputError(f"its format is version {version}. Grade it with a newer NN Studio.", code="newer-format")
        return Answers.model_validate_json(data)
    except ValidationError as error:
        reason = str(convert_validation_error(error))[:MAX_LINE_LENGTH]
        raise InputError(f"its answers are damaged. {reason}", code="damaged-hand-in") from error


def _decode_runs(blocks: Mapping[str, memoryview], run_names: Sequence[str]) -> tuple[list[Run], list[str]]:
    runs, problems, remaining_bytes = [], [], MAX_RUN_BYTES
    for number, name in enumerate(run_names, 1):
        try:
            if (block := blocks.get(f"run-{number}")) is None:
                raise InputError("its data is missing from the file.", code="damaged-hand-in")
            data = decode_block(block, remaining_bytes)
            remaining_bytes -= len(data)
            runs.append(replace(_decode_run(data), name=name))
        except InputError as error:
            problems.append(f"Run {number}, “{name}”, cannot be graded: {str(error)[:MAX_LINE_LENGTH]}")
    return runs, problems


def _decode_run(data: bytes) -> Run:
    run = decode_run(data, MAX_RUN_HEADER_BYTES)
    size = run.architecture.size  # a few weights can describe convolutions with huge feature maps
    if 4 * size.memory * choose_inference_batch_size(size) > MAX_ACTIVATION_BYTES:
        message = f"its activations would need more than the maximum of {MAX_ACTIVATION_BYTES / 1e6:.0f} MB."
        raise InputError(message, code="memory-limit")
    return _remove_private_data(run)


def _remove_private_data(run: Run) -> Run:
    """Grading needs neither the drawings that a run was trained on, nor an error message, which can name a path."""
    source = run.source.model_copy(update={"embedded_drawings": None})
    return replace(run, source=source, message="" if run.status == "failed" else run.message)


def _explain_missing_answers(content: bytes) -> InputError:
    if not re.search(rb"\sNN\sStudio\s{1,9}\d", content[:100_000]):  # in the byline
        return InputError("it is not a hand-in made by NN Studio.", code="not-a-hand-in")
    if b'<h2 data-nnstudio-part="goals"' in content or b"</html>" not in content[-1000:]:
        message = "its answers and runs are missing: the file is incomplete, or a program has removed them."
        return InputError(message, code="damaged-hand-in")
    return InputError(
        "it is a report without a student ID or weights: no assignment was open, or NN Studio 2.0.0 made it. "
        "Open the assignment in the current version, and hand in again.",
        code="no-assignment",
    )
