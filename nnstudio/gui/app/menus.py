"""The menu actions that belong to no single panel. The main window arranges them together with the panels' own."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QWidget

from nnstudio.export.formats import EXPORT_FORMATS
from nnstudio.gui.app.card_layout import CardLayout
from nnstudio.gui.app.file_opening import open_image, open_mime_data, open_toml
from nnstudio.gui.app.lesson_saving import ask_to_save_lesson
from nnstudio.gui.app.pages import Page
from nnstudio.gui.app.preferences import Preferences
from nnstudio.gui.app.style import THEME_NAMES
from nnstudio.gui.dialogs import help_pages
from nnstudio.gui.dialogs.data_files import ask_for_image
from nnstudio.gui.dialogs.files import ask_to_open
from nnstudio.gui.dialogs.manual import ManualDialog
from nnstudio.gui.dialogs.my_drawings import DrawingsDialog
from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.models.app_state import AppState
from nnstudio.gui.widgets.controls import create_action, create_checkable_action
from nnstudio.storage.run_file import SUFFIX

type Section = Sequence[QAction]
type Callback = Callable[[], object]

PAGE_ACTIONS = {  # text and shortcut, in the menu's order
    Page.NETWORK: ("&Network", "Ctrl+2"),
    Page.STEPS: ("&Steps of backpropagation", "Ctrl+K"),
    Page.COSTS: ("The cost laborator&y", "Ctrl+Y"),
    Page.LESSONS: ("&Lessons", "Ctrl+3"),
    Page.DATA: ("&Data", "Ctrl+4"),
    Page.MAP: ("&Map", "Ctrl+Shift+A"),
    Page.ERRORS: ("Err&ors", "Ctrl+8"),
    Page.RUNS: ("Ta&ble of runs", "Ctrl+9"),
    Page.SETTINGS: ("Settings", "Ctrl+,"),
}


def create_menu(parent: QWidget, title: str, *sections: Section) -> QMenu:
    menu = QMenu(title, parent)
    for section in sections:
        menu.addSeparator()
        menu.addActions(list(section))
    return menu


class MenuSections:
    """Each `create_*` method returns the actions of one section of a menu."""

    def __init__(self, window: QMainWindow, state: AppState, preferences: Preferences, saver: Saver) -> None:
        self._window, self._state, self._preferences, self._saver = window, state, preferences, saver
        self._create_action = partial(create_action, window)

    def create_open_actions(self) -> Section:
        window, state = self._window, self._state
        run_filter, toml_filter = f"Runs and network2.py models (*{SUFFIX} *.json)", "Lessons and presets (*.toml)"
        ask_for_run = partial(ask_to_open, window, "Open a run", run_filter, state.store_watcher.open_run)
        ask_for_toml = partial(ask_to_open, window, "Open a lesson or a preset", toml_filter, partial(open_toml, state))
        return [
            self._create_action("&Open a run…", ask_for_run, "Ctrl+O", object_name="open_run"),
            self._create_action("Open a &lesson or preset…", ask_for_toml, object_name="open_toml"),
        ]

    def create_save_actions(self, hand_in: Callback, save_run: Callback, *export_sections: Section) -> Section:
        """The run that these actions save is the active network. `export_sections` are those of plots and tables."""
        network, saver = self._state.active_network, self._saver

        def export_run(suffix: str) -> None:
            saver.export_run(network.run_to_save, network.get_name(network.run_to_save), suffix)

        def copy_command() -> None:
            saver.copy_command(network.run_to_save)

        save_lesson = partial(ask_to_save_lesson, self._window, self._state, saver)
        format_actions = [
            self._create_action(
                f"{export_format.description}…", partial(export_run, suffix), object_name=f"export_{suffix[1:]}"
            )
            for suffix, export_format in EXPORT_FORMATS.items()
        ]
        return [
            self._create_action("&Hand in…", hand_in, "Ctrl+Shift+H", object_name="hand_in"),
            self._create_action("&Save the run…", save_run, "Ctrl+S", object_name="save_run"),
            self._create_action("Save as a lesso&n…", save_lesson, object_name="save_lesson"),
            self._create_submenu("&Export the run", format_actions),
            self._create_action("&Copy its command line", copy_command, object_name="copy_command"),
            self._create_submenu("Export a &plot or table", *export_sections),
        ]

    def create_image_actions(self, focus_input: Callback) -> Section:
        window, state = self._window, self._state
        choose_image = partial(ask_for_image, window, partial(open_image, state))

        def paste_image() -> None:
            open_mime_data(state, QApplication.clipboard().mimeData())

        def show_drawings() -> None:
            DrawingsDialog(window, state.sketch_model, state.active_network, state.settings, state.notifier)

        open_symbols = state.symbols.open_current_set
        return [
            self._create_action("&Open an image…", choose_image, "Ctrl+I", object_name="open_picture"),
            self._create_action("&Paste an image", paste_image, "Ctrl+V", object_name="paste"),
            self._create_action("&My drawings…", show_drawings, "Ctrl+M", object_name="my_drawings_dialog"),
            self._create_action("Your own s&ymbols", open_symbols, "Ctrl+Shift+M", object_name="symbols"),
            self._create_action("Draw with the &keyboard", focus_input, "Ctrl+5"),
        ]

    def create_navigation_actions(self, focus_plots: Callback, focus_page: Callable[[Page], None]) -> Section:
        actions = [self._create_action("&Curves and runs", focus_plots, "Ctrl+1")]
        for page, (text, shortcut) in PAGE_ACTIONS.items():
            actions.append(self._create_action(text, partial(focus_page, page), shortcut))
        return actions

    def create_layout_actions(self, cards: CardLayout, reset_layout: Callback) -> Section:
        window, set_presenting = self._window, self._preferences.set_presenting

        def toggle_full_screen() -> None:
            window.setWindowState(window.windowState() ^ Qt.WindowState.WindowFullScreen)

        enlarge_actions = [
            self._create_action(text, partial(cards.toggle_enlarged, card), shortcut, object_name=object_name)
            for text, card, shortcut, object_name in (
                ("The &drawing", "draw", "Ctrl+B", "enlarge"),
                ("The &plots", "plots", "Ctrl+Shift+B", "widen"),
                ("The &network or other view", "centre", "Ctrl+E", "enlarge_view"),
            )
        ]
        return [
            create_checkable_action(window, "&Presentation", False, set_presenting, "F9", object_name="presentation"),
            self._create_submenu("&Enlarge", enlarge_actions),
            self._create_action("&Full screen", toggle_full_screen, "F11"),
            self._create_action("Reset the l&ayout", reset_layout, object_name="reset_layout"),
        ]

    def create_zoom_actions(self) -> Section:
        preferences = self._preferences

        def change_zoom(step: int) -> None:
            preferences.set_zoom(preferences.zoom + step)

        return [
            self._create_action("La&rger text", partial(change_zoom, 1), "Ctrl++; Ctrl+=", object_name="zoom_in"),
            self._create_action("Smaller te&xt", partial(change_zoom, -1), "Ctrl+-", object_name="zoom_out"),
            self._create_action("&Usual text", partial(preferences.set_zoom, 0), "Ctrl+0", object_name="zoom_reset"),
        ]

    def create_theme_actions(self) -> Section:
        group, preferences = QActionGroup(self._window), self._preferences
        for name, text in zip(THEME_NAMES, ("&System", "&Light", "&Dark"), strict=True):
            action = self._create_action(text, partial(preferences.set_theme, name), object_name=f"{name}_theme")
            action.setCheckable(True)
            action.setChecked(name == preferences.theme)
            group.addAction(action)
        return [self._create_submenu("&Theme", group.actions())]

    def create_help_actions(self) -> Section:
        window = self._window
        return [
            self._create_action(text, callback, shortcut, object_name=object_name)
            for text, callback, shortcut, object_name in (
                ("&Guide", partial(ManualDialog, window, "guide.md"), "Shift+F1", "guide"),
                ("G&lossary", partial(ManualDialog, window, "glossary.md"), "", "glossary"),
                ("For &teachers", partial(ManualDialog, window, "teaching.md"), "", "teaching"),
                ("&Keyboard shortcuts", partial(help_pages.show_shortcuts, window), "F1", "shortcuts"),
                ("Show the l&og", partial(help_pages.show_log, window), "", "show_log"),
                ("Li&cences", partial(help_pages.show_licenses, window), "", "licences"),
                ("&About NN Studio", partial(help_pages.show_about, window), "", "about"),
            )
        ]

    def _create_submenu(self, title: str, *sections: Section) -> QAction:
        return create_menu(self._window, title, *sections).menuAction()
