import re
from pathlib import Path

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtTest import QTest

from nnstudio.cli.parser import create_parser
from nnstudio.gui.dialogs.manual import PAGES, ManualDialog, get_docs_directory, to_anchor

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            assert anchor in map(to_anchor, re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)), link


def test_the_manual_and_the_readme_list_every_page():
    assert get_docs_directory() == ROOT / "docs"
    page_names = {page.name for page in get_docs_directory().glob("*.md")}
    assert set(PAGES) == page_names
    assert set(re.findall(r"\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text("utf-8"))) == page_names


def test_the_manual_has_every_flag_and_no_unknown_one():
    def find_flags(text):
        return set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", text))

    parser = create_parser()
    [commands] = [action.choices for action in parser._actions if action.choices]
    flags = {flag for command in commands.values() for flag in command._option_string_actions if flag.startswith("--")}
    pages = [
        page for page in PAGES if page not in ("install.md", "architecture.md")
    ]  # these name other programs' flags
    assert find_flags(" ".join((ROOT / "docs" / page).read_text("utf-8") for page in pages)) == flags


def test_the_manual_shows_the_docs_follows_their_links_and_finds_words(user):
    user.trigger_action("guide")
    manual = user.window.findChild(ManualDialog)
    assert "one epoch has passed" in " ".join(manual.page.toPlainText().split())
    assert 300 < manual.page.loadResource(2, QUrl("images/window.png")).width() <= manual.page.width()

    manual.page.anchorClicked.emit(QUrl("reference.md#limits"))
    assert manual.contents.currentItem().text() == "Reference"
    assert manual.page.verticalScrollBar().value() > 0.7 * manual.page.verticalScrollBar().maximum() > 0

    user.click_cell(manual.contents, 1)
    QTest.keyClicks(manual.search, "LOGIT")
    QTest.keyClick(manual.search, Qt.Key.Key_Return)
    assert manual.page.textCursor().selectedText() == "Logit"
