"""A hand-in's round trip, its readable part, and files that are damaged, altered or too large."""

import json
import re
import tracemalloc
import zlib
from copy import replace
from html import escape
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.errors import InputError
from nnstudio.export.report.document import StudentWork, render_report
from nnstudio.grading import hand_in_format
from nnstudio.grading.hand_in import HandIn, estimate_hand_in_bytes, judge_hand_in, parse_hand_in, render_hand_in
from nnstudio.grading.payload import decode_block, embed_blocks, find_blocks
from nnstudio.lessons.schema import load_lesson
from nnstudio.storage.schema import serialize_run
from nnstudio.training.planning import plan_run
from tests.helpers import (
    ONE,
    SEVEN,
    add_jitter,
    make_fruit_rows,
    raises_input_error,
    train_small_run,
    train_to_end,
    write_drawings,
    write_rows,
)

FIXTURE_DIRECTORY = Path(__file__).with_name("hand_in_version_1")
LESSON = load_lesson(str(FIXTURE_DIRECTORY / "assignment.toml"))
FORGED_BLOCK = embed_blocks(b"</body>", {"answers": b"{}"}).decode()
TEXT_FRAGMENTS = [FORGED_BLOCK, "</div>", "</body>", "<script>", "<!--", '"', "&lt;", "\r\n", "\0", "é", "{{ 7 }}"]
EXTREME_VALUES = [None, -1, 0, 10**30, 1e308, np.nan, "", "\ud800", [], [[]], {}]
texts = st.lists(st.sampled_from(TEXT_FRAGMENTS) | st.text(max_size=8), max_size=2).map("".join)


class Page(HTMLParser):
    """Parses a page, and serializes it as a browser does: quotes in text, and `<` in attributes, are not escaped."""

    def __init__(self, content):
        super().__init__()
        self.tags, self.text_nodes, self.serialized = [], [], ""
        self.feed(content.decode())
        self.text = "|".join(self.text_nodes)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        values = (
            f' {name}="{(value or "").replace("&", "&amp;").replace('"', "&quot;")}"' for name, value in attributes
        )
        self.serialized += f"<{tag}{''.join(values)}>"

    def handle_endtag(self, tag):
        self.serialized += f"</{tag}>"

    def handle_data(self, data):
        self.text_nodes.append(data)
        self.serialized += escape(data, quote=False)


def train_for_lesson(lesson, **changes):
    dataset = load_dataset(lesson.source)
    return train_to_end(plan_run(lesson.resolve_assignment_settings(dataset, changes), dataset), dataset)


@pytest.fixture(scope="module")
def hand_in():
    runs = [train_for_lesson(LESSON, hidden=hidden, epochs=40) for hidden in ("6", "1")]
    return HandIn(
        student_id="s1234",
        student="Zoë",
        notes=FORGED_BLOCK,
        lesson=LESSON,
        answers={2: "One line\ncannot enclose."},
        typed_values={1: {"output": "0,5"}},
        runs=[replace(run, name=name) for run, name in zip(runs, ("wide", "narrow"), strict=True)],
    )


@pytest.fixture(scope="module")
def content(hand_in):
    return render_hand_in(hand_in)


def read_blocks(content):
    return {name: decode_block(text, 10**8) for name, text in find_blocks(content, 100).items()}


def replace_block(content, name, data):
    return embed_blocks(b"<body></body>", read_blocks(content) | {name: data})


def edit_answers(content, **changes):
    return replace_block(content, "answers", json.dumps(json.loads(read_blocks(content)["answers"]) | changes).encode())


def edit_first_run(content, edit):
    """`edit` changes the stored run and the tensors in place. The checksums are then made to match."""
    data = read_blocks(content)["run-1"]
    header = json.loads(json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["nnstudio"])
    edit(header["run"], tensors := safetensors.numpy.load(data))
    header["checksums"] = {name: zlib.crc32(tensor.tobytes()) for name, tensor in tensors.items()}
    return replace_block(content, "run-1", safetensors.numpy.save(tensors, {"nnstudio": json.dumps(header)}))


def assert_intact(parsed, hand_in):
    """Every field, and every run that `parsed` has, equals the original. Each missing run has its problem."""
    for name in ("student_id", "student", "notes", "answers", "typed_values"):
        assert getattr(parsed, name) == getattr(hand_in, name)
    assert len(parsed.runs) + len(parsed.problems) == len(hand_in.runs)
    for run in parsed.runs:
        [original] = [other for other in hand_in.runs if other.name == run.name]
        assert serialize_run(run) == serialize_run(original)
        assert run.parameters.tobytes() == original.parameters.tobytes()
        assert run.history.tobytes() == original.history.tobytes()


def test_a_hand_in_keeps_its_answers_and_runs(hand_in, content):
    parsed = parse_hand_in(content)
    assert_intact(parsed, hand_in)
    assert (parsed.title, parsed.digest, parsed.problems) == (LESSON.title, LESSON.goal_digest, [])
    assert judge_hand_in(parsed, LESSON) == judge_hand_in(hand_in, LESSON)


def test_a_version_1_file_is_read_whole():
    parsed = parse_hand_in((FIXTURE_DIRECTORY / "hand-in.html").read_bytes())
    assert (parsed.student_id, parsed.student, parsed.notes) == ("s1234", "Zoë", "Tried <2> widths.")
    assert (parsed.title, parsed.digest, parsed.problems) == (LESSON.title, LESSON.goal_digest, [])
    assert parsed.answers == {2: "One line cannot enclose the centre."}
    assert list(parsed.typed_values[1]) == ["output", "loss"]
    assert [(run.name, run.parameters.size) for run in parsed.runs] == [("wide", 32)]
    assert [result.state for result in judge_hand_in(parsed, LESSON)] == ["met", "met", "unmarked"]


def test_the_readable_part_shows_the_id_and_each_goal(hand_in, content):
    page = Page(content)
    accuracy = 100 * hand_in.runs[0].get_final_metric("validation_accuracy")
    assert "Zoë · ID s1234 · " in page.text
    assert f"✓ Met. {round(accuracy, 2):g}% on validation data, by the run “wide”." in page.text_nodes
    assert "output|loss|Typed|0,5|–|✗ Not met. 0 of 2 values correct." in page.text
    assert "One line\ncannot enclose." in page.text_nodes and FORGED_BLOCK.strip() in page.text_nodes
    assert "script" not in page.tags and "Typed costs" not in page.text


def test_ungraded_runs_are_shown_without_their_weights(hand_in):
    content = render_hand_in(replace(hand_in, runs=hand_in.runs[:1], ungraded_runs=hand_in.runs[1:]))
    assert "narrow" in Page(content).text_nodes
    assert list(read_blocks(content)) == ["answers", "run-1"]


@pytest.mark.parametrize(
    ("data", "x_label", "x_limit", "compute_curves"),
    [
        ("curve:line", "a − y", 4, lambda x: (x**4, 4 * x**3)),
        ("points:xor", "z", 8, lambda x: ((x - 1) ** 4, 4 * (x - 1) ** 3)),
    ],
)
def test_a_typed_cost_is_plotted_with_its_delta(data, x_label, x_limit, compute_curves):
    dataset = load_dataset(DataSource(path=data))
    run = train_small_run(dataset, cost="(a-y)^4", output="linear", hidden="2", learning_rate=1e-4, validation_size=20)
    html = render_report([run]).decode()
    plots = re.findall(r'aria-label="(?:Loss C|Gradient δ[^,]*), by ([^"]*)".*?<path d="M([^"H]*)" fill', html)
    for (label, path), expected in zip(plots, compute_curves(np.linspace(-x_limit, x_limit, 161)), strict=True):
        heights = [-float(point.split()[1]) for point in path.split("L")]
        assert label == x_label and np.corrcoef(heights, expected)[0, 1] > 0.9999


@settings(max_examples=20)
@given(texts, texts, texts, texts)
def test_any_text_stays_text_and_survives_being_saved_by_a_browser(student_id, notes, answer, value):
    hand_in = HandIn(
        student_id=f"a{student_id}z", notes=notes, lesson=LESSON, answers={2: answer}, typed_values={1: {"loss": value}}
    )
    content = render_hand_in(hand_in)
    page, plain_hand_in = Page(content), replace(hand_in, student_id="a", notes="", answers={}, typed_values={})
    assert set(page.tags) == set(Page(render_hand_in(plain_hand_in)).tags)
    for variant in (content, page.serialized.encode()):
        assert_intact(parse_hand_in(variant), hand_in)


@pytest.mark.parametrize(
    "convert",
    [
        lambda content: content.replace(b"\n", b"\r\n"),
        lambda content: content.replace(b"\n", b"\r"),
        lambda content: content.replace(b"\n", b""),
        lambda content: content.replace(b" ", b"\r\n "),
        lambda content: content.decode().encode("utf-8-sig"),
        lambda content: content.decode().encode("cp1252", "xmlcharrefreplace"),
        lambda content: Page(content).serialized.encode(),
    ],
    ids=["crlf", "cr", "no line breaks", "folded", "byte-order mark", "cp1252", "saved again"],
)
def test_a_converted_file_is_read_whole(convert, hand_in, content):
    parsed = parse_hand_in(convert(content))
    assert_intact(parsed, hand_in)
    assert parsed.problems == []


@given(st.floats(0, 1), st.integers(0, 10**6), st.binary(max_size=4))
def test_a_truncated_or_altered_file_never_gives_altered_values(hand_in, content, fraction, length, inserted):
    start = content.index(b'<div data-nnstudio="answers"') - 200
    index = start + int(fraction**2 * (len(content) - start))
    try:
        parsed = parse_hand_in(content[:index] + inserted + content[index + length :])
    except InputError as error:
        assert error.code == "damaged-hand-in" and index < content.index(b'<div data-nnstudio="run-1"')
    else:
        assert_intact(parsed, hand_in)


@given(st.data())
def test_an_altered_run_file_with_a_valid_block_checksum_loses_only_that_run(content, data):
    run_file = read_blocks(content)["run-1"]
    index = data.draw(st.integers(0, int.from_bytes(run_file[:8], "little") + 200))
    altered = run_file[:index] + data.draw(st.sampled_from([b"9", b"-", b"e", b"\xff", b" "])) + run_file[index + 1 :]
    parsed = parse_hand_in(replace_block(content, "run-1", altered))
    assert parsed.answers and parsed.runs[-1].name == "narrow" and len(parsed.runs) + len(parsed.problems) == 2


def list_slots(container):
    """Return a container and a key for every value, at any depth, of a JSON object or array."""
    items = container.items() if isinstance(container, dict) else enumerate(container)
    return [
        slot
        for key, value in items
        for slot in [(container, key), *(list_slots(value) if isinstance(value, dict | list) else ())]
    ]


@given(st.integers(0, 1000), st.sampled_from(EXTREME_VALUES))
def test_any_value_in_a_run_header_loses_only_that_run(content, slot_index, value):
    def set_value(stored, _):
        slots = list_slots(stored)
        container, key = slots[slot_index % len(slots)]
        container[key] = value

    parsed = parse_hand_in(edit_first_run(content, set_value))
    assert len(parsed.runs) + len(parsed.problems) == 2
    "".join([*parsed.problems, *(run.model_dump_json() for run in parsed.runs)]).encode()  # all of it is printable
    judge_hand_in(parsed, LESSON)


def test_a_truncated_file_keeps_the_answers_and_the_complete_runs(content):
    parsed = parse_hand_in(content[:-500])
    assert [run.name for run in parsed.runs] == ["wide"] and parsed.answers
    assert parsed.problems == [
        "Run 2, “narrow”, cannot be graded: its data is damaged: it is incomplete, or was changed."
    ]


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda run, _: run["settings"].update(hidden="10000,10000,10000"), "do not fit its layers"),
        (lambda _, tensors: tensors.update({"history.epoch": np.zeros((10**8, 0))}), "history.epoch is not as"),
        (lambda _, tensors: tensors.update({"history.epoch": np.zeros(10, np.uint8)}), "neither float32"),
        (lambda run, _: run["source"].update(drawings="x" * 1_000_001), "maximum is 1,000,000"),
        (lambda run, _: run["source"].update(points=[[0, 0, 0]] * 2001), "more than 2,000 entries"),
        (lambda run, _: run.update(family="\ud800"), "surrogates"),
        (lambda run, _: run["source"].update(count=10**9), "count"),
    ],
)
def test_a_forged_run_is_rejected_before_allocating(edit, reason, content):
    edited = edit_first_run(content, edit)
    tracemalloc.start()
    try:
        parsed, peak_bytes = parse_hand_in(edited), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert reason in parsed.problems[0] and [run.name for run in parsed.runs] == ["narrow"]
    assert peak_bytes < 10_000_000


@pytest.mark.parametrize(
    "changes",
    [{"notes": "x" * 50_001}, {"student_id": "x" * 201}, {"run_names": [""] * 21}, {"answers": {"-1": ""}}, {"x": 1}],
)
def test_answers_beyond_the_limits_are_rejected(changes, content):
    with raises_input_error("damaged-hand-in", *changes):
        parse_hand_in(edit_answers(content, **changes))


def test_a_file_without_usable_answers_gets_its_reason(hand_in, content):
    plain_report = render_report(hand_in.runs, None, StudentWork(notes=FORGED_BLOCK))
    too_many_blocks = embed_blocks(b"</body>", {f"run-{number}": b"" for number in range(30)})
    for code, reason, file_content in [
        ("no-assignment", "no assignment was open", plain_report),
        ("no-assignment", "2.0.0", (FIXTURE_DIRECTORY / "report-2.0.0.html").read_bytes()),
        ("not-a-hand-in", "not a hand-in", b""),
        ("not-a-hand-in", "not a hand-in", b"%PDF-1.7 " + bytes(range(256))),
        ("damaged-hand-in", "incomplete", content[:5000]),
        ("damaged-hand-in", "removed", re.sub(rb"<div data-nnstudio[^<]*</div>", b"", content)),
        ("damaged-hand-in", "twice", content + content),
        ("damaged-hand-in", "answers are damaged", replace_block(content, "answers", b"[" * 100_000)),
        ("newer-format", "version 2", edit_answers(content, version=2, added=True)),
        ("size-limit", "2 MB", replace_block(content, "answers", b" " * 2_000_001)),
        ("size-limit", "21 data blocks", too_many_blocks),
        ("size-limit", "100 MB", bytes(100_000_001)),
    ]:
        with raises_input_error(code, reason):
            parse_hand_in(file_content)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"answers": {2: "x" * 50_001}}, "The answer to goal 3 has 50,001 characters, and the maximum is 50,000."),
        ({"typed_values": {1: {"loss": "1" * 201}}}, "A value of goal 2 has 201 characters"),
        ({"student_id": "x" * 201}, "The student ID has 201 characters"),
    ],
)
def test_text_beyond_the_limits_cannot_be_handed_in(changes, message, hand_in):
    with raises_input_error("size-limit", message):
        render_hand_in(replace(hand_in, **changes))


@pytest.mark.parametrize(
    ("limit_name", "code"),
    [("MAX_RUN_BYTES", "size-limit"), ("MAX_RUN_HEADER_BYTES", "size-limit"), ("MAX_ACTIVATION_BYTES", "memory-limit")],
)
def test_a_run_that_the_grader_would_reject_cannot_be_handed_in(limit_name, code, hand_in, content, monkeypatch):
    monkeypatch.setattr(hand_in_format, limit_name, 1000)
    assert len(parse_hand_in(content).problems) == 2
    with raises_input_error(code, "maximum"):
        render_hand_in(hand_in)


def test_too_many_runs_cannot_be_handed_in(hand_in):
    with raises_input_error("size-limit", "The hand-in has 22 runs, and the maximum is 20."):
        render_hand_in(replace(hand_in, runs=hand_in.runs * 11))


def test_the_estimated_size_is_close(hand_in):
    large_hand_in = replace(hand_in, runs=[train_for_lesson(LESSON, hidden="500,500", epochs=1)])
    assert estimate_hand_in_bytes(large_hand_in) == pytest.approx(len(render_hand_in(large_hand_in)), rel=0.1)


def test_a_hand_in_holds_no_directory_drawing_or_unused_text(tmp_path):
    (directory := tmp_path / "private-directory").mkdir()
    header, *rows = make_fruit_rows()
    table = [[*header[:3], "comment", "kind"], *([*row[:3], f"private-{n}x", row[3]] for n, row in enumerate(rows))]
    drawings = [
        (label, add_jitter(strokes, seed)) for seed in range(10) for label, strokes in [("1", ONE), ("7", SEVEN)]
    ]
    paths = [write_rows(directory / "fruit.csv", table), write_drawings(directory / "mine.jsonl", drawings)]
    runs = [train_small_run(load_dataset(DataSource(path=path)), hidden="2", validation_size=2) for path in paths]
    assert "strokes" in runs[1].source.embedded_drawings
    runs[0] = replace(runs[0], status="failed", message=f"{directory}: no space left")

    content = render_hand_in(HandIn(student_id="a", lesson=LESSON, runs=runs))
    everything = b"".join([content, *read_blocks(content).values()])
    assert b"fruit.csv" in everything and b"private-" not in everything and b"strokes" not in everything


def test_parsing_accesses_no_file(content, tmp_path, monkeypatch):
    path = write_rows(tmp_path / "marks.csv", make_fruit_rows())
    edited = edit_first_run(content, lambda run, _: run["source"].update(data=str(path), test_data="../other.csv"))
    parse_hand_in(content)  # imports what parsing needs
    with monkeypatch.context() as patch:
        for target in ("os.stat", "os.lstat", "os.open", "io.open", "builtins.open", "os.path.exists"):
            patch.setattr(target, None)
        source = parse_hand_in(edited).runs[0].source
    assert (source.path, source.test_path) == (Path("marks.csv"), Path("other.csv"))
