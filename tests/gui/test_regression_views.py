"""The result views and the report of a regression, on a table, a table of two features and images."""

import re

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from nnstudio.data.readers.stroke_files import Drawing
from nnstudio.gui.plots.histogram import compute_bin_edges
from nnstudio.gui.widgets.color_scale import get_scale_color
from nnstudio.storage.drawings import add_drawings
from nnstudio.training.evaluation import evaluate_values
from tests.gui.test_report_contents import Report, save_report
from tests.gui.user import LEFT_BUTTON
from tests.helpers import SEVEN, make_fruit_rows, to_arrays, write_rows

CLASS_WORDS = re.compile(r"\bclass(es)?\b|accura|confusion|boundary", re.IGNORECASE)


def write_prices(path, feature_count=3, scale=50_000, target_name="price"):
    """The target rises with the first feature, and depends on no other."""
    rng = np.random.default_rng(0)
    inputs = rng.uniform(0, 10, (150, feature_count)).round(3)
    targets = scale * (inputs[:, 0] + rng.normal(0, 0.5, 150))
    return write_rows(
        path, [[*["area", "age", "floor"][:feature_count], target_name], *np.c_[inputs, targets].tolist()]
    )


def write_discs(path):
    radii, distances = np.random.default_rng(0).uniform(1, 5, 100), np.hypot(*np.mgrid[-5.5:6, -5.5:6])
    np.savez(path, x=(255 * np.clip(radii[:, None, None] - distances, 0, 1)).astype(np.uint8), y=radii)
    return path


def train_on(user, path, **fields):
    user.drop_files(path)
    user.wait_until_idle()
    user.set_fields(**{"epochs": 8} | fields)
    user.click_widget("train")
    user.wait_until_idle()
    return user.state.active_network.run


def open_tab(user, title):
    user.open_tab(title)
    user.wait_until_idle()


def evaluate_test_split(user, run):
    return evaluate_values(run, user.state.data.get_test_examples(run)[0])


def read_number(text):
    return float(text.removeprefix("true: ").replace(",", ""))


def find_class_words(user):
    widgets = [*user.window.findChildren(QLabel), *user.window.findChildren(QAbstractButton)]
    return [widget.text() for widget in widgets if widget.isVisible() and CLASS_WORDS.search(widget.text())]


def test_errors_plots_every_example_and_tries_the_one_clicked(user, tmp_path):
    run = train_on(user, write_prices(tmp_path / "prices.csv"), cost="gaussian")
    open_tab(user, "Errors")
    evaluation, view = evaluate_test_split(user, run), user.window.errors.residuals
    targets, values, sigmas = evaluation.examples.targets, evaluation.predictions.values, evaluation.predictions.sigmas
    assert not user.window.errors.pages.isVisible()
    assert f"RMSE {np.sqrt(np.mean((targets - values) ** 2)):,.0f}" in view.caption.text()
    assert f"covers {np.mean(abs(targets - values) <= 1.96 * sigmas):.1%}" in view.caption.text()

    user.click_cell(view.examples.table, 0)
    worst_index = abs(targets - values).argmax()
    assert read_number(user.prediction) == pytest.approx(values[worst_index], abs=1)
    assert read_number(user.find_widget("true_value").text()) == pytest.approx(targets[worst_index], abs=1)
    assert user.find_widget("target_name").text() == "price"
    assert user.find_widget("detail").text().startswith("95% between")

    # The rightmost point has the largest true value, and the top residual is the largest underestimate.
    for name, axis, pick, index in (
        ("predicted_plot", 0, np.argmax, targets.argmax()),
        ("residual_plot", 1, np.argmin, (targets - values).argmax()),
    ):
        positions = (plot := user.find_widget(name)).compute_positions()
        QTest.mouseClick(plot, LEFT_BUTTON, pos=QPointF(*positions[pick(positions[:, axis])]).toPoint())
        assert read_number(user.find_widget("true_value").text()) == pytest.approx(targets[index], abs=1)
    user.find_widget("predicted_plot").select_example(targets.argmax())
    QTest.keyClick(user.find_widget("predicted_plot"), Qt.Key.Key_Left)
    assert read_number(user.find_widget("true_value").text()) == pytest.approx(np.sort(targets)[-2], abs=1)


def test_the_rmse_plot_holds_only_runs_of_the_active_target(user, tmp_path):
    train_on(user, write_rows(tmp_path / "fruit.csv", make_fruit_rows()))
    train_on(user, write_prices(tmp_path / "prices.csv"))
    run = train_on(user, write_prices(tmp_path / "flux.csv", scale=1e-10, target_name="flux"))
    user.state.runs.set_checked(run.id for run in user.runs)
    user.wait_until_idle()
    plot, splits = user.find_widget("accuracy_plot"), run.split_sizes.select_examples(user.state.data.current)
    baseline = np.sqrt(np.mean((splits["validation"].targets - splits["train"].targets.mean()) ** 2))
    assert (plot.chart.title, plot.chart.subtitle) == ("RMSE of flux", "2 runs left out")
    assert plot.chart.annotations[0].text == "always predict the mean"
    assert plot.chart.annotations[0].y / baseline == pytest.approx(1)
    assert baseline < plot.viewRange()[1][1] < 6 * baseline
    assert user.find_widget("cost_plot").chart.title == "Losses, not on one scale"
    assert user.window.findChild(QAction, "copy_accuracy").text() == "Copy the RMSE plot"

    open_tab(user, "Runs")
    user.trigger_action("copy_table")
    header, *rows = (line.split("\t") for line in QApplication.clipboard().text().splitlines())
    evaluation = evaluate_test_split(user, run)
    r2 = 1 - np.mean(evaluation.residuals**2) / evaluation.examples.targets.var()
    assert [row[header.index("Metric")] for row in rows] == ["Accuracy", "RMSE", "RMSE"]
    assert float(rows[-1][header.index("Test R²")].lstrip("'")) == pytest.approx(r2, abs=1e-3)

    report, _ = save_report(user, tmp_path / "report.html")
    for title in ("Accuracy, by epoch", "RMSE of price, by epoch", "RMSE of flux, by epoch", "Test R²"):
        assert title in report.text


def test_a_negative_loss_stays_in_view(user):
    user.trigger_action("log_scale")
    user.set_fields(data="Line")
    user.wait_until_idle()
    user.state.training.queue.set_max_steps_per_second(None)
    user.set_fields(cost="gaussian", epochs=150)
    user.click_widget("train")
    user.wait_until_idle()
    plot, final_loss = user.find_widget("cost_plot"), user.runs[-1].history["train_loss"][-1]
    assert not plot.is_log and plot.viewRange()[1][0] <= final_loss < 0


def test_the_plane_shows_the_prediction_in_the_colours_of_its_scale(user, tmp_path):
    train_on(user, write_prices(tmp_path / "prices.csv", feature_count=2), epochs=30)
    plane, interval = user.find_widget("boundary"), user.window.input_card.view.main.color_bar.interval
    for x in (0.05, 0.55):  # in the margin below the points
        QTest.mouseClick(plane, LEFT_BUTTON, pos=(pixel := plane.to_pixel(x, 0.985).toPoint()))
        user.wait_until_idle()
        value = read_number(user.find_widget("plane_reading").text().split("→ ")[1])
        expected = get_scale_color((value - interval.low) / (interval.high - interval.low))
        assert plane.grab().toImage().pixelColor(pixel).getRgb() == pytest.approx(expected.getRgb(), abs=8)
    assert value == pytest.approx(50_000 * 5.6, rel=0.25)


@pytest.mark.parametrize("kind", ["table", "plane", "images"])
def test_every_tab_and_export_works_without_classes(user, tmp_path, kind):
    path = write_discs(tmp_path / "discs.npz") if kind == "images" else tmp_path / "prices.csv"
    run = train_on(user, path if kind == "images" else write_prices(path, 2 if kind == "plane" else 3), epochs=2)
    if kind == "images":
        user.draw_strokes(SEVEN)
        assert np.isfinite(read_number(user.prediction)) and not user.find_widget("label").isVisible()
        add_drawings([Drawing("7", to_arrays(SEVEN))])
        user.trigger_action("my_drawings_dialog")  # it scores the pretrained classifier instead
        assert "1 of 1" in user.find_widget("score").text()
        user.find_widget("score").window().close()
    for title in ("Network", "Layers", "Errors", "Runs", "Map", "Data"):
        open_tab(user, title)
        assert (user.message, find_class_words(user)) == ("", [])
        assert title != "Map" or user.find_widget("color_scale").isVisible()

    targets, table = run.split_sizes.select_examples(user.state.data.current)["test"].targets, user.window.data.counts
    user.click_cell(table, row := table.cells.rows.index("Median"), column := table.cells.columns.index("Test"))
    assert read_number(table.cells.index(row, column).data()) == pytest.approx(np.median(targets), rel=1e-3)
    assert user.find_widget("target_histogram").counts.sum() == len(targets)

    for suffix in ("npz", "toml", "csv", "py", "html"):
        user.choose_file(f"export_{suffix}", tmp_path / f"exported.{suffix}")
        assert (tmp_path / f"exported.{suffix}").stat().st_size and not user.message
    assert not CLASS_WORDS.search(Report(tmp_path / "exported.html").text)


def test_whole_numbers_get_bins_of_a_whole_width():
    assert compute_bin_edges(np.repeat([3.0, 4, 5, 9], 100)).tolist() == [2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5, 9.5]


def test_the_report_lists_the_worst_rows_without_unused_text(nnstudio, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        [round(x, 3), index % 7, f"person{index}@example.org", 3 * x + rng.normal()]
        for index, x in enumerate(rng.uniform(0, 9, 200))
    ]
    write_rows(tmp_path / "people.csv", [["dose", "day", "email", "response"], *rows])
    nnstudio(f"train --data {tmp_path / 'people.csv'} --epochs 3 --out run.safetensors")
    nnstudio("export run.safetensors run.html")
    report = Report(tmp_path / "run.html")
    pairs = [map(float, text.split(" → ")) for text in report.texts if re.fullmatch(r"[-\d.]+ → [-\d.]+", text)]
    errors = [abs(true_value - prediction) for true_value, prediction in pairs]
    assert len(errors) == 24 and errors == pytest.approx(sorted(errors, reverse=True), abs=0.02)
    assert report.source.count("<circle") == 2 * 40 and "example.org" not in report.source


def test_the_report_draws_the_fitted_curve_and_its_band(nnstudio, tmp_path):
    nnstudio("train --data curve:sine --cost gaussian --epochs 3 --out run.safetensors")
    nnstudio("export run.safetensors run.html")
    source = Report(tmp_path / "run.html").source
    curve_plot = source[source.index("Fitted curves") : source.index("<h2>Residuals")]
    paths = re.findall(r'd="M([^"]*)" fill="none"', curve_plot)
    mean, lower, upper = (np.array([point.split() for point in path.split("L")], float)[:, 1] for path in paths)
    assert curve_plot.count("<circle") == 100 and (lower > mean).all() and (mean > upper).all()  # y points down
