import re
from copy import replace
from html.parser import HTMLParser

from PySide6.QtTest import QTest

from nnstudio.storage.run_file import load_run, save_run
from tests.helpers import SMALL_RUN_FLAGS

MARKUP_TEXT = '<script>alert("x")</script> & <img src=x>'


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.urls, self.text_nodes = [], [], []
        self.feed(path.read_text("utf-8"))
        self.text = "|".join(self.text_nodes)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.urls += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text_nodes.append(data)


def test_a_lesson_is_handed_in_with_its_prediction_and_claims(user, tmp_path):
    user.trigger_action("hand_in")
    assert "nothing to hand in" in user.message
    user.open_tab("Lessons")
    user.set_fields(lesson="C.")
    user.click_widget("answer_3")
    user.state.training.queue.set_max_steps_per_second(None)
    for title in ("Add a hidden layer", "Or choose a better input"):
        user.go_to_lesson_page(title)
        user.click_widget("start_lesson")
        user.wait_until_idle()
    user.trigger_action("hand_in")
    QTest.keyClicks(user.find_widget("notes"), MARKUP_TEXT)
    user.find_widget("notes").window().reject()
    user.trigger_action("hand_in")
    user.set_fields(your_name="Zoe <b>")
    user.click_widget("accept")
    user.choose_file(None, tmp_path / "mine.html")

    page = ParsedPage(tmp_path / "mine.html")
    assert MARKUP_TEXT in page.text_nodes and "Zoe <b> · " in page.text
    assert "Prediction|Neither.|It came out|Only the network with a hidden layer." in page.text
    assert "3 of 3 claims hold" in page.text
    assert "Layers|2 → 2|2 → 4 → 2" in page.text
    assert "script" not in page.tags and page.tags.count("circle") > 400


def test_a_report_from_the_command_line_is_correct_and_self_contained(nnstudio, tmp_path):
    nnstudio(f"train {SMALL_RUN_FLAGS} --out run.safetensors")
    run = load_run(tmp_path / "run.safetensors")
    save_run(replace(run, name=MARKUP_TEXT), tmp_path / "run.safetensors")
    nnstudio("export run.safetensors run.html")
    page, correct_count = ParsedPage(tmp_path / "run.html"), round(100 * run.get_final_metric("test_accuracy"))
    assert f"{correct_count} of 100 right" in page.text and MARKUP_TEXT in page.text_nodes
    assert len(re.findall(r"\|\d → \d\b", page.text)) == min(24, 100 - correct_count)
    assert all(url.startswith("data:image/png;base64,") for url in page.urls)
    assert "script" not in page.tags and page.tags.count("svg") == 4


def test_a_report_on_a_diverged_run_whose_data_is_missing(nnstudio, tmp_path):
    (tmp_path / "t.csv").write_text("x,y,z,label\n" + "".join(f"{n % 7},{n % 5},{n % 3},{n % 2}\n" for n in range(60)))
    flags = "--cost quadratic --output linear --optimizer sgd --learning-rate 1e30"
    nnstudio(f"train --data t.csv {flags} --out run.safetensors", status=1)
    (tmp_path / "t.csv").unlink()
    nnstudio("export run.safetensors run.html")
    text = ParsedPage(tmp_path / "run.html").text
    assert "diverged" in text and "not available" in text


def test_a_stopped_run_is_handed_in_with_its_metrics_and_a_worked_step_with_its_values(user, tmp_path):
    def save_report_text(name):
        user.trigger_action("hand_in")
        user.click_widget("accept")
        user.choose_file(None, tmp_path / name)
        return ParsedPage(tmp_path / name).text

    user.set_small_run_fields()
    user.click_widget("step")
    user.wait_until(lambda: user.runs[0].step_count == 1)
    user.click_widget("stop")
    user.wait_until_idle()
    assert f"{user.runs[0].get_final_metric('validation_accuracy'):.2%} of 200|" in save_report_text("stopped.html")

    user.open_tab("Lessons")
    user.set_fields(lesson="E.")
    user.wait_until_idle()
    text = save_report_text("step.html")
    assert "0.5987" in text and "Results" not in text
