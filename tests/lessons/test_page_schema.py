import pytest

from nnstudio.errors import InputError
from nnstudio.lessons.schema import load_lesson
from tests.helpers import LESSON
from tests.paged_lesson import PAGED_LESSON


def load_text(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    return load_lesson(str(tmp_path / "mine.toml"))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('action = "draw"', 'action = "drew"', "pages[1].action: there is no “drew”"),
        ('action = "draw"', 'acton = "draw"', "pages[1].acton: there is no such key"),
        ('action = "draw"', 'action = "draw"\nquestion = "Why?"', "pages[1]: a page has one task"),
        ('"input", "network"', '"input", "netwrk"', "pages[1].views: there is no “netwrk”"),
        ('"input", "network"', '"map", "network"', "pages[1].views: map and network share one card"),
        ('train = ["slow"]', 'train = ["slo"]', "pages[3].train: there is no “slo”"),
        ('show = ["fast"]', 'show = ["fas"]', "pages[5].show: there is no “fas”"),
        ('show = ["fast"]', 'select = "fas"', "pages[5].select: there is no “fas”"),
        ('show = ["fast"]', "settings = { epochs = 0 }", "pages[5].settings.epochs"),
        ('"learning-rate", "cost"', '"rate"', "pages[5].controls: there is no “rate”"),
        ('ask = "prediction"', 'ask = "vote"', "pages[2].ask: should be 'prediction'"),
        ('title = "Slow"', 'title = "Fast"', "pages[3].title: “Fast” is used twice"),
        ('title = "Slow"', "", "pages[3].title"),
        ('ask = "prediction"', "", 'prediction: no page has ask = "prediction"'),
        ("seeds = 2", 'text = "Hello"', "text: a lesson with [[pages]]"),
    ],
)
def test_an_error_names_its_key(old, new, expected, tmp_path):
    with pytest.raises(InputError) as raised:
        load_text(tmp_path, PAGED_LESSON.replace(old, new))
    assert expected in str(raised.value)


def test_a_file_without_pages_is_one_page_that_trains_every_run(tmp_path):
    [page] = load_text(tmp_path, LESSON).pages
    assert (page.title, page.text, page.trained_labels) == ("Mine", "Two *rates*, <b>compared</b>.", ["slow", "fast"])


def test_each_page_has_the_settings_of_its_subject(tmp_path):
    lesson = load_text(tmp_path, PAGED_LESSON.replace('title = "Explain"', 'title = "E"\nsettings = { epochs = 9 }'))
    settings = [lesson.resolve_page_settings(page) for page in lesson.pages]
    assert [values.learning_rate for values in settings] == [0.001] * 3 + [0.5] * 3
    assert [values.epochs for values in settings] == [2] * 5 + [9]


def test_the_command_prints_the_pages_and_checks_every_claim(nnstudio, tmp_path):
    (tmp_path / "mine.toml").write_text(PAGED_LESSON.replace("seeds = 2", ""))
    output = nnstudio("lesson mine.toml")
    parts = ["Page 1 of 6: Draw", "z = w_1 x_1 + b", "Page 2 of 6: Vote", "  - The slow one.", "Page 6 of 6: Explain"]
    parts += ["Why was", "It came out: The fast one.", "holds  Slow learns little.", "holds  Fast wins by far."]
    positions = [output.index(part) for part in parts]
    assert positions == sorted(positions)
    lines = nnstudio("lesson mine.toml --json")
    assert [list(line) for line in lines] == [["claim", "holds", "measured", "published"]] * 2
