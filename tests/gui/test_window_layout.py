"""No text is clipped, and cards and presentation mode resize as they should."""

import pytest
from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QFont, QFontDatabase
from PySide6.QtWidgets import (
    QAbstractButton,
    QLabel,
    QLineEdit,
    QScrollArea,
    QTabBar,
    QWidget,
)

from nnstudio.gui.widgets.controls import ComboBox
from nnstudio.gui.widgets.formula import FormulaView
from nnstudio.gui.widgets.labels import ElidedLabel
from tests.gui.window_states import visit_lesson_pages, visit_main_states

ELIDABLE_WIDGETS = ("model", "lesson", "preset", "whose", "cost", "activation")  # these may end in an ellipsis


def find_clipped_texts(window):
    """Return the texts of the widgets that are too small for them, or that extend beyond an ancestor."""
    texts = []
    for widget in window.findChildren(QWidget):
        if widget.isVisible() and widget.window() is window:
            text, is_too_small = measure_text(widget)
            if text and (is_too_small or is_outside_ancestor(widget)):
                texts.append(text)
    return texts


def measure_text(widget):
    """Return the text of `widget`, and whether the widget is too small for it."""
    if isinstance(widget, ComboBox):
        too_narrow = widget.fontMetrics().horizontalAdvance(widget.currentText()) > widget.text_area_width
        return widget.currentText(), too_narrow and widget.objectName() not in ELIDABLE_WIDGETS
    if isinstance(widget, ElidedLabel):
        return widget.text(), widget.is_elided and widget.objectName() not in ELIDABLE_WIDGETS
    if isinstance(widget, QLabel) and widget.wordWrap():
        return widget.text(), widget.heightForWidth(widget.width()) > widget.height()
    if isinstance(widget, FormulaView):
        too_wide = max(line.width for line in widget.get_lines(widget.width())) > widget.width()
        return widget.accessibleName(), too_wide or widget.heightForWidth(widget.width()) > widget.height()
    if isinstance(widget, QLineEdit):
        return widget.text(), widget.fontMetrics().horizontalAdvance(widget.text()) > widget.width()
    if isinstance(widget, QLabel | QAbstractButton | QTabBar):
        size_hint = widget.sizeHint()
        text = widget.accessibleName() if isinstance(widget, QTabBar) else widget.text()
        return text, size_hint.width() > widget.width() or size_hint.height() > widget.height()
    return "", False


def is_outside_ancestor(widget):
    ancestor, may_scroll = widget.parentWidget(), False
    while ancestor is not None:
        may_scroll |= isinstance(ancestor.parentWidget(), QScrollArea)
        rect = QRect(widget.mapTo(ancestor, QPoint()), widget.size())
        if rect.left() < 0 or rect.right() >= ancestor.width():
            return True
        if not may_scroll and (rect.top() < 0 or rect.bottom() >= ancestor.height()):
            return True
        ancestor = ancestor.parentWidget()
    return False


@pytest.mark.parametrize("visit_states", [visit_main_states, pytest.param(visit_lesson_pages, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("family", "presenting"), [("DejaVu Sans", False), ("Noto Sans", False), ("DejaVu Sans", True)]
)
def test_no_text_is_clipped_on_a_small_screen(launch, qapp, family, presenting, visit_states):
    if family not in QFontDatabase.families():
        pytest.skip(f"{family} is not installed")
    user = launch(font=QFont(family, 9))
    if presenting:
        user.trigger_action("presentation")
    problems = {}
    for state in visit_states(user):
        user.wait_until_refreshed()
        problems |= dict.fromkeys(find_clipped_texts(user.window), state)
    assert user.window.size().toTuple() == (1280, 690)
    assert problems == {}, str(problems)


def test_the_cost_card_keeps_its_height_after_a_change_of_preset_and_data(launch):
    user = launch(font=QFont("DejaVu Sans", 9))
    user.trigger_action("presentation")
    user.press_shortcut("Ctrl+,")
    user.set_fields(preset="convolutional", cost="cross-entropy", output="softmax")
    user.click_widget("more")
    user.wait_until_idle()
    user.set_fields(preset="quick", data="Moons")
    user.wait_until_idle()
    card = user.find_widget("cost_card")
    assert card.height() >= card.heightForWidth(card.width())


def test_clipped_text_is_detected(user):
    before = set(find_clipped_texts(user.window))
    user.find_widget("sample").setFixedWidth(30)
    user.find_widget("network_notice").setFixedHeight(10)
    prefixes = {text[:6] for text in find_clipped_texts(user.window)}
    assert {"Sample", "A pret"} <= prefixes != {text[:6] for text in before}


def test_presentation_has_larger_text_and_thick_curves_with_end_labels(user):
    user.train_small_run()
    user.train_small_run(seed=1)
    plot = user.window.curves.plots["accuracy"]

    def measure_sizes():
        widths = [
            item.opts["pen"].widthF() for item in plot.plotItem.getViewBox().allChildren() if hasattr(item, "opts")
        ]
        return (
            user.find_widget("epochs").font().pointSizeF(),
            max(widths),
            plot.width() - plot.plotItem.getViewBox().width(),
        )

    default_sizes = measure_sizes()
    user.trigger_action("presentation")
    user.wait_until_idle()
    assert all(large >= 1.25 * small for small, large in zip(default_sizes, measure_sizes(), strict=True))
    assert [line.end_label for line in plot.chart.lines if line.end_label] == ["classic · seed 0", "classic · seed 1"]


@pytest.mark.parametrize("card", ["left", "centre", "draw", "plots"])
def test_any_card_can_fill_the_window(user, card):
    user.press_shortcut("Ctrl+1")  # the tiles have no button
    for is_enlarged in (True, False):
        user.click_widget(f"enlarge_{card}")
        user.wait_until_refreshed()
        assert (user.window.cards.cards[card].width() > 1200) == is_enlarged
