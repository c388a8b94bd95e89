"""Decides which cards are visible, and which is the subject: by default, on a lesson page, and in presentation mode."""

from typing import Protocol, runtime_checkable

from PySide6.QtCore import QObject

from nnstudio.gui.app.card_layout import CARD_DESCRIPTIONS, Arrangement, CardLayout
from nnstudio.gui.app.navigator import LESSON_ONLY_PAGES
from nnstudio.gui.app.pages import Page, TabbedPages
from nnstudio.gui.app.plots_card import PlotsCard
from nnstudio.gui.input_views.card import InputCard
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.panels.network_notice import NetworkNotice
from nnstudio.gui.panels.settings.panel import SettingsPanel
from nnstudio.gui.widgets.controls import create_button
from nnstudio.gui.widgets.theme import CARD_MARGIN, is_presenting
from nnstudio.lessons.pages import INPUT_VIEWS

# The centre card's page for each of a lesson page's views. The rest are `INPUT_VIEWS` or plots.
VIEW_PAGES = {
    "network": Page.NETWORK,
    "neuron": Page.NETWORK,
    "line": Page.NETWORK,
    "attention": Page.NETWORK,
    "steps": Page.STEPS,
    "costs": Page.COSTS,
    "landscape": Page.COSTS,
    "layers": Page.LAYERS,
    "weights": Page.LAYERS,
    "map": Page.MAP,
    "errors": Page.ERRORS,
    "confidence": Page.ERRORS,
    "labels": Page.ERRORS,
    "adversarial": Page.ERRORS,
    "data": Page.DATA,
    "pixels": Page.PIXELS,
    "shift": Page.SHIFT,
}
WIDE_PAGES = (Page.STEPS, Page.COSTS)  # these also cover the input card
# These pages do not show the active network.
PAGES_WITHOUT_NOTICE = (*WIDE_PAGES, *LESSON_ONLY_PAGES, Page.DATA, Page.RUNS, Page.SYMBOLS)


@runtime_checkable
class LessonAwarePanel(Protocol):
    def show_views(self, views: tuple[str, ...]) -> None:
        """Show only the parts that `views` names. An empty tuple restores the default."""


class Stage(QObject):
    def __init__(
        self,
        cards: CardLayout,
        left: TabbedPages,
        center: TabbedPages,
        settings: SettingsPanel,
        input_card: InputCard,
        plots_card: PlotsCard,
        notice: NetworkNotice,
        lessons: LessonsModel,
    ) -> None:
        super().__init__(cards)
        self._cards, self._left, self._center, self._settings = cards, left, center, settings
        self._input_card, self._plots_card, self._notice, self._lessons = input_card, plots_card, notice, lessons
        self._views: tuple[str, ...] = ()  # the lesson page's views; empty if there is none, or after `leave_lesson`
        self._page_before_lesson = center.current
        tooltip = "Show or hide the settings and the lessons"
        self._left_toggle = create_button("Settings", self.arrange_cards, tooltip, "show_settings", "link")
        self._left_toggle.setCheckable(True)
        center.add_header_widget(self._left_toggle)
        center.add_notice(notice)
        lessons.page_changed.connect(lambda: self._show_views(lessons.views))
        lessons.page_changed.connect(lambda: plots_card.set_lesson_open(lessons.page is not None))
        for signal in (left.changed, center.changed, cards.resized, input_card.width_changed, plots_card.changed):
            signal.connect(self.arrange_cards)

    def leave_lesson(self) -> None:
        """Restore the tabs and all the cards until the lesson page changes."""
        self._show_views(())

    def reveal_page(self, page: Page) -> None:
        """Make the card of `page` visible, if a lesson page or presentation mode hides it."""
        if page is Page.SETTINGS:
            self._left_toggle.setChecked(is_presenting())
            self.arrange_cards()
        elif page is Page.LESSONS:
            self._show_views(self._lessons.views)
        elif page is not _find_page(self._views):
            self.leave_lesson()

    def reveal_card(self, name: str) -> None:
        """Make the card `name` visible, if a lesson page, a wide page or an enlarged card hides it."""
        if name not in self._cards.arrangement.cards:
            self.leave_lesson()
        if name not in self._cards.arrangement.cards:
            self._center.show_page(Page.NETWORK)
        if self._cards.enlarged != name:
            self._cards.enlarge_card("")

    def arrange_cards(self) -> None:
        views, center, plots_card = self._views, self._center, self._plots_card
        center.set_header_visible(not views)
        self._left_toggle.setVisible(is_presenting() and self._left.current is Page.SETTINGS)
        self._left_toggle.setText("‹" if self._left_toggle.isChecked() else "Settings")
        self._notice.set_context(center.current not in PAGES_WITHOUT_NOTICE, is_brief=bool(views) or is_presenting())
        left_width = self._settings.preferred_width + 2
        if self._left.current is Page.LESSONS:
            left_width = max(left_width, self._cards.width() // 4)
        cards, subject = self._select_cards()
        self._cards.set_arrangement(
            Arrangement(
                frozenset(cards),
                subject,
                left_width,
                min_center_width=center.header_width + 2 * CARD_MARGIN,
                input_width=self._input_card.preferred_width + 2 * CARD_MARGIN + 2,
                is_input_double=self._input_card.view.is_double_width,
                is_presenting=is_presenting(),
                plots_height=plots_card.preferred_height,
            )
        )

    def _select_cards(self) -> tuple[set[str], str]:
        """Return the names of the visible cards, and of the subject."""
        if self._views:
            return {"left", *map(_get_card_name, self._views)}, _get_card_name(self._views[0])
        page = self._center.current
        cards = set(CARD_DESCRIPTIONS) - ({"draw"} if page in WIDE_PAGES else set())
        if not is_presenting():
            return cards, ""
        if self._left.current is Page.SETTINGS and not self._left_toggle.isChecked():
            cards.remove("left")
        if page in WIDE_PAGES or not self._plots_card.has_curves:
            cards.remove("plots")
        is_input_subject = page is Page.NETWORK and self._input_card.view.fills_card
        return cards, "draw" if is_input_subject else "centre"

    def _show_views(self, views: tuple[str, ...]) -> None:
        if views == self._views:
            return
        center, previous_views, self._views = self._center, self._views, views
        if not previous_views:
            self._page_before_lesson = center.current
        for panel in (*center.panels, self._input_card, self._plots_card.curves, self._plots_card):
            if isinstance(panel, LessonAwarePanel):
                panel.show_views(views)
        page = _find_page(views)
        if page:
            center.show_page(page)
        elif not views and center.is_tab_visible(self._page_before_lesson):
            center.show_page(self._page_before_lesson)
        for other in LESSON_ONLY_PAGES:
            center.set_tab_visible(other, other is page)
        self._cards.enlarge_card("")
        self.arrange_cards()


def _find_page(views: tuple[str, ...]) -> Page | None:
    return next((VIEW_PAGES[view] for view in views if view in VIEW_PAGES), None)


def _get_card_name(view: str) -> str:
    return "centre" if view in VIEW_PAGES else "draw" if view in INPUT_VIEWS else "plots"
