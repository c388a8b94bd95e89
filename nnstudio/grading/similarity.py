"""Flags that compare hand-ins: repeated IDs, copied runs and identical weights. All are found by hashing."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from copy import replace
from hashlib import sha256
from itertools import islice

from nnstudio.grading.grade import Grade, RunSignature
from nnstudio.lessons.goals.exercises import normalize_student_id
from nnstudio.training.run import Run

MAX_NAMED_COUNT = 3

type Group = dict[str, str]  # the label of each member, by its key


def compute_run_signature(run: Run, assignment_seed: int) -> RunSignature:
    weights_digest = sha256(b"" if run.parameters is None else run.parameters.tobytes()).digest()
    return RunSignature(run.name, weights_digest, (run.created, run.seconds), run.settings.seed == assignment_seed)


def flag_grades(grades: Iterable[Grade]) -> list[Grade]:
    """Return `grades` with the flags added to their problems. No flag changes a score."""
    grades = list(grades)
    groups: dict[Hashable, Group] = defaultdict(dict)
    for grade in grades:
        if not grade.is_graded:
            continue
        student_key = normalize_student_id(grade.student_id)
        groups["id", student_key][grade.file] = grade.file
        for run in grade.run_signatures:
            for key in [
                ("origin", run.origin),
                ("weights", run.weights_digest),
                ("seed", run.weights_digest, run.has_assignment_seed),
            ]:
                groups[key][student_key] = grade.student_id
    return [
        replace(grade, problems=list(dict.fromkeys([*grade.problems, *_list_flags(grade, groups)]))) for grade in grades
    ]


def _list_flags(grade: Grade, groups: Mapping[Hashable, Group]) -> Iterator[str]:
    if not grade.is_graded:
        return
    student_key = normalize_student_id(grade.student_id)
    if files := _format_others(groups["id", student_key], grade.file):
        yield f"The student ID “{grade.student_id}” is repeated: it is also in {files}."
    for run in grade.run_signatures:
        if flag := _describe_shared_run(run, student_key, groups):
            yield flag


def _describe_shared_run(run: RunSignature, student_key: str, groups: Mapping[Hashable, Group]) -> str:
    weights_group = groups["weights", run.weights_digest]
    if students := _format_others(origin_group := groups["origin", run.origin], student_key):
        other_key = next(key for key in origin_group if key != student_key)
        shared = "identical weights, " if other_key in weights_group else "an identical "
        return f"The run “{run.name}” shares a copied run file with {students}: {shared}creation time and duration."
    if run.has_assignment_seed and (students := _format_others(groups["seed", run.weights_digest, True], student_key)):
        return (
            f"The run “{run.name}” was trained separately, to the same weights as {students}. "
            "That is expected with the assignment's default seed and equal settings."
        )
    if students := _format_others(weights_group, student_key):
        return f"The run “{run.name}” has weights identical to those of {students}, and no default seed explains it."
    return ""


def _format_others(group: Group, own_key: str) -> str:
    """Name the first few members besides `own_key`, in constant time. Return "" if there is none."""
    labels = list(islice((f"“{label}”" for key, label in group.items() if key != own_key), MAX_NAMED_COUNT))
    omitted_count = len(group) - 1 - len(labels)
    return ", ".join(labels) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")
