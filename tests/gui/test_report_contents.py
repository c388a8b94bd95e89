"""What a report holds, and the scores and axes that it shares with the window."""

import re
from html.parser import HTMLParser

import numpy as np
from PySide6.QtWidgets import QLabel

from tests.helpers import LESSON, ONE, SEVEN, add_jitter, write_drawings, write_rows


class Report(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.attributes, self.texts, self.source = [], [], path.read_text("utf-8")
        self.feed(self.source)
        self.text = "|".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


def save_report(user, path):
    """Return the report and the text of the dialog."""
    user.trigger_action("hand_in")
    dialog_text = " ".join(label.text() for label in user.find_widget("notes").window().findChildren(QLabel))
    user.click_widget("accept")
    user.choose_file(None, path)
    return Report(path), dialog_text


def open_runs(user, *paths):
    for path in paths:
        user.drop_files(path)
        user.wait_until_idle()
    user.state.runs.set_checked(run.id for run in user.runs)
    user.wait_until_idle()


def write_patients(path, seed=0, email_prefix="person"):
    """One row in 20 is ill. One email address repeats, and so does each town but the rare ones."""
    rng, rows = np.random.default_rng(seed), [["dose", "age", "email", "town", "label"]]
    for index in range(400):
        is_ill = index % 20 == 0
        email = f"{email_prefix}{max(index, 1)}@example.org"
        town = f"Hamlet {index}" if is_ill or index % 20 == 1 else ["Leeds", "York"][index % 2]
        rows.append([*rng.normal(size=2).round(3), email, town, "ill" if is_ill else "well"])
    return write_rows(path, rows)


def test_a_report_holds_no_unused_text_and_no_absolute_path(nnstudio, tmp_path):
    first, second = write_patients(tmp_path / "first.csv"), write_patients(tmp_path / "second.csv", 1, "other")
    nnstudio(f"train --data {first} --test-data {second} --hidden 4 --epochs 3 --out run.safetensors")
    nnstudio("export run.safetensors run.html")
    report = Report(tmp_path / "run.html")
    assert "most confident errors" in report.text and "Data: test data|second.csv" in report.text
    for private_text in ("example.org", "Hamlet", tmp_path.name):
        assert private_text not in report.source


def test_a_report_shows_no_examples_of_data_that_has_changed(nnstudio, tmp_path):
    write_patients(tmp_path / "patients.csv")
    nnstudio("train --data patients.csv --hidden 4 --epochs 3 --out run.safetensors")
    nnstudio("export run.safetensors before.html")
    rows = [line.split(",") for line in (tmp_path / "patients.csv").read_text().splitlines()]
    write_rows(tmp_path / "patients.csv", [rows[0], *([float(row[0]) + 1, *row[1:]] for row in rows[1:])])
    nnstudio("export run.safetensors after.html")
    before, after = Report(tmp_path / "before.html").text, Report(tmp_path / "after.html").text
    assert "most confident errors" in before and "had changed" not in before
    assert "most confident errors" not in after and "had changed" in after


def test_a_class_name_cannot_leave_its_attribute(nnstudio, tmp_path):
    name = 'x" onerror="go()'
    drawings = [
        (label, add_jitter(strokes, seed)) for seed in range(8) for label, strokes in ((name, ONE), ("y", SEVEN))
    ]
    write_drawings(tmp_path / "symbols.jsonl", drawings)
    nnstudio("train --data symbols.jsonl --preset classic --epochs 1 --out run.safetensors")
    nnstudio("export run.safetensors run.html")
    attributes = Report(tmp_path / "run.html").attributes
    assert ("alt", name) in attributes and "onerror" not in dict(attributes)


def test_the_window_shows_rare_classes_and_says_that_table_rows_are_handed_in(nnstudio, launch, tmp_path):
    write_patients(tmp_path / "patients.csv")
    nnstudio("train --data patients.csv --hidden 4 --epochs 3")
    user = launch()
    user.drop_files(tmp_path / "patients.csv")
    user.wait_until_idle()
    open_runs(user)
    user.state.runs.select_run(user.runs[0].id)
    user.open_tab("Errors")
    caption = user.window.errors.confusion.caption
    user.wait_until(lambda: "always predicting “well” gives 95.00%. Recall of rare classes: “ill”" in caption.text())
    user.wait_until(lambda: "Recall of rare classes: “ill”" in user.find_widget("rare_classes").text())
    _, dialog_text = save_report(user, tmp_path / "mine.html")
    assert "up to 24 table rows of patients.csv" in dialog_text


def test_runs_that_differ_in_noise_are_told_apart(nnstudio, launch, tmp_path):
    for noise in (0.1, 0.5):
        nnstudio(f"train --data points:circle --noise {noise} --preset points --epochs 2")
    open_runs(user := launch())
    text = save_report(user, tmp_path / "mine.html")[0].text
    assert "Circle · noise 0.1|Circle · noise 0.5" in text
    assert "Data: noise|0.1|0.5" in text and "Data: count|400|400" in text


def test_a_run_that_blows_up_leaves_the_healthy_curve_readable(nnstudio, launch, tmp_path):
    flags = "--train-size 3000 --validation-size 200 --test-size 100 --pen-styles 0 --epochs 4"
    healthy_losses = [line["train_loss"] for line in nnstudio(f"train {flags} --json")[:-1]]
    nnstudio(f"train {flags} --learning-rate 0.5")
    open_runs(user := launch())
    window_limit = user.find_widget("cost_plot").plotItem.getViewBox().viewRange()[1][1]
    report = save_report(user, tmp_path / "mine.html")[0]
    cost_plot = report.source.split("Accuracy, by epoch")[0]
    report_limit = max(map(float, re.findall(r'text-anchor="end">([^<]+)<', cost_plot)))
    for limit in (window_limit, report_limit):
        assert max(healthy_losses) < limit < 3 * max(healthy_losses)
    assert "higher losses are cut off" in report.text


def test_hidden_results_are_not_handed_in(user, tmp_path):
    user.open_tab("Lessons")
    user.set_fields(lesson="E.")
    user.wait_until_idle()
    assert "0.5987" in save_report(user, tmp_path / "worked.html")[0].text
    user.click_widget("exercise")
    text = save_report(user, tmp_path / "exercise.html")[0].text
    assert "= ?" in text and "0.5987" not in text


def test_the_window_names_a_missing_validation_part(user, tmp_path):
    (tmp_path / "mine.toml").write_text(LESSON.replace("test-accuracy", "validation-accuracy").replace("seeds = 2", ""))
    user.drop_files(tmp_path / "mine.toml")
    user.wait_until_idle()
    user.click_widget("start_lesson")
    user.wait_until(lambda: "needs a validation part" in user.find_widget("outcome").text())
