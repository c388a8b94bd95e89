"""The main window, which creates the panels, lays them out on cards and connects them to the models."""

from functools import partial

from nnstudio_data import RESOURCE_DIRECTORY
from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QDialog, QMainWindow, QWidget

from nnstudio.analysis.run_summaries import group_runs
from nnstudio.gui.app.card_layout import CardLayout
from nnstudio.gui.app.file_opening import can_open, open_mime_data
from nnstudio.gui.app.menus import MenuSections, Section, create_menu
from nnstudio.gui.app.navigator import Navigator
from nnstudio.gui.app.next_steps import create_next_steps
from nnstudio.gui.app.pages import Page, TabbedPages
from nnstudio.gui.app.plots_card import PlotsCard
from nnstudio.gui.app.preferences import Preferences
from nnstudio.gui.app.stage import Stage
from nnstudio.gui.app.style import apply_style_sheet
from nnstudio.gui.dialogs.columns import ask_for_label_column
from nnstudio.gui.dialogs.data_files import ask_for_moved_data
from nnstudio.gui.dialogs.encoding import ask_for_encoding
from nnstudio.gui.dialogs.hand_in import ask_to_hand_in
from nnstudio.gui.dialogs.saving import Saver
from nnstudio.gui.dialogs.unsaved import ask_about_unsaved
from nnstudio.gui.input_views.base import ViewContext
from nnstudio.gui.input_views.card import InputCard
from nnstudio.gui.models.app_state import AppState
from nnstudio.gui.models.budgeted_jobs import BudgetedJobs
from nnstudio.gui.panels.costs.panel import CostsPanel
from nnstudio.gui.panels.curves import CurvesPanel
from nnstudio.gui.panels.data import DataPanel
from nnstudio.gui.panels.errors.panel import ErrorsPanel
from nnstudio.gui.panels.layers.panel import LayersPanel
from nnstudio.gui.panels.lessons.panel import LessonsPanel
from nnstudio.gui.panels.map.panel import MapPanel
from nnstudio.gui.panels.network.panel import NetworkPanel
from nnstudio.gui.panels.network.text.panel import LanguageNetworkPanel
from nnstudio.gui.panels.network_notice import NetworkNotice
from nnstudio.gui.panels.pixels import PixelsPanel
from nnstudio.gui.panels.rare_classes import RareClassesLabel
from nnstudio.gui.panels.run_legend import RunLegend
from nnstudio.gui.panels.run_table import RunTable
from nnstudio.gui.panels.settings.panel import SettingsPanel
from nnstudio.gui.panels.shift import ShiftPanel
from nnstudio.gui.panels.steps.exercise import StepsPage
from nnstudio.gui.panels.steps.panel import StepsPanel
from nnstudio.gui.panels.symbols.panel import SymbolsPanel
from nnstudio.gui.panels.text.data import TextDataPanel
from nnstudio.gui.panels.text.errors import PassageLossPanel
from nnstudio.gui.panels.text.map import EmbeddingMapPanel
from nnstudio.gui.panels.toolbar import Toolbar
from nnstudio.gui.panels.transfer_bar import TransferBar
from nnstudio.gui.widgets.banner import Banner
from nnstudio.gui.widgets.controls import create_action
from nnstudio.gui.widgets.focus import move_focus
from nnstudio.gui.widgets.labels import create_placeholder
from nnstudio.gui.widgets.layout import create_column
from nnstudio.gui.widgets.panel_switch import PanelSwitch
from nnstudio.gui.widgets.theme import CARD_MARGIN, SPACING
from nnstudio.gui.widgets.toast import Toast
from nnstudio.lessons.schema import Lesson
from nnstudio.training.planning import TrainingPlan

TEXT_STEPS_NOTE = "Steps does not apply to a language model.\nChoose other data to follow backpropagation step by step."


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("NN Studio")
        self.setWindowIcon(QIcon(str(RESOURCE_DIRECTORY / "icon.svg")))
        self.setAcceptDrops(True)
        self.preferences = Preferences(self)
        self.state = AppState(self, self.preferences.qsettings)
        self.preferences.restore_state(self.state)
        self.saver = Saver(self, self.state.jobs, self.state.notifier)
        self.cards, self.banner = CardLayout(), Banner()
        self._discards_unsaved_runs = self._is_closed = False

        self._create_panels()
        self._create_layout()
        self.toast = Toast(self)
        self._create_menus()
        self._connect_signals()
        self.cards.setFocus()

    def _create_panels(self) -> None:
        state, saver, enlarge_buttons = self.state, self.saver, self.cards.enlarge_buttons
        data, points, settings, runs = state.data, state.points, state.settings, state.runs
        active_network, input_model, lessons = state.active_network, state.input_model, state.lessons
        training, jobs, notifier = state.training, state.jobs, state.notifier
        budgeted_jobs = BudgetedJobs(jobs, training.queue)
        context = ViewContext(
            active_network=active_network,
            input_model=input_model,
            sketch_model=state.sketch_model,
            photo_model=state.photo_model,
            data=data,
            points=points,
            curve_points=state.curve_points,
            lesson_curve=state.lesson_curve,
            symbols=state.symbols,
            text=state.text,
            runs=runs,
            settings=settings,
            queue=training.queue,
            jobs=budgeted_jobs,
            notifier=notifier,
        )
        self.input_card = InputCard(context, enlarge_buttons["draw"])  # first, as its views supply `input_model`
        self.toolbar = Toolbar(
            training, settings, data, (points, state.curve_points), state.symbols, state.costs, runs, jobs
        )
        self.settings = SettingsPanel(settings, state.costs, training, data, runs)
        self.lessons = LessonsPanel(
            lessons,
            state.lesson_controller,
            state.assignment,
            state.assignment_controller,
            settings,
            state.costs,
            training,
            runs,
            notifier,
        )
        self.network = NetworkPanel(active_network, input_model, data, settings, runs, jobs, notifier)
        self.steps = StepsPanel(active_network, input_model, settings, notifier)
        self.pixels = PixelsPanel(active_network, input_model, notifier)
        self.layers = LayersPanel(active_network, state.text, runs, lessons, saver)
        self.map = MapPanel(active_network, data, input_model, budgeted_jobs, notifier)
        self.errors = ErrorsPanel(active_network, runs, data, input_model, budgeted_jobs, saver, notifier)
        self.data = DataPanel(data, points, settings, input_model)
        self.language_network = LanguageNetworkPanel(active_network, state.text, jobs, notifier)
        self.embedding_map = EmbeddingMapPanel(active_network, state.text)
        self.passage_losses = PassageLossPanel(active_network, state.text, data, budgeted_jobs)
        self.text_data = TextDataPanel(data, settings)
        self.runs = RunTable(runs, training, input_model, saver, notifier)
        self.costs = CostsPanel(state.costs, settings, active_network, data, lessons, jobs, saver, state.notifier)
        self.shift = ShiftPanel(lessons, runs, data, input_model, jobs, saver, state.notifier)
        self.symbols = SymbolsPanel(state.symbols, training, saver, notifier)
        self.curves = CurvesPanel(runs, active_network, lessons, saver)
        self.legend = RunLegend(runs, active_network, lessons, self.runs.run_actions, enlarge_buttons["plots"])
        self.legend.add_note(RareClassesLabel(active_network, data, jobs))

    def _create_layout(self) -> None:
        cards, enlarge_buttons = self.cards.cards, self.cards.enlarge_buttons
        left_panels = {Page.SETTINGS: self.settings, Page.LESSONS: self.lessons}
        state = self.state
        switch_for_text = partial(
            PanelSwitch, condition=lambda: state.text.is_active, changed=state.text.network_changed
        )
        center_panels = {
            Page.NETWORK: switch_for_text(self.network, self.language_network),
            Page.STEPS: switch_for_text(StepsPage(self.steps, state.assignment), create_placeholder(TEXT_STEPS_NOTE)),
            Page.COSTS: self.costs,
            Page.LAYERS: self.layers,
            Page.MAP: switch_for_text(self.map, self.embedding_map),
            Page.ERRORS: switch_for_text(self.errors, self.passage_losses),
            Page.DATA: PanelSwitch(self.data, self.text_data, lambda: state.data.is_text, state.data.changed),
            Page.RUNS: self.runs,
            Page.SHIFT: self.shift,
            Page.PIXELS: self.pixels,
            Page.SYMBOLS: self.symbols,
        }
        self.left = TabbedPages("Settings or lessons", left_panels, enlarge_buttons["left"], CARD_MARGIN)
        self.views = TabbedPages("Views", center_panels, enlarge_buttons["centre"])
        self.navigator = Navigator(self.cards, self.left, self.views)
        self.tiles = create_next_steps(self, state, partial(self.navigator.show_page, Page.LESSONS))
        self.tiles.buttons[0].is_highlighted = not self.preferences.has_seen_lessons
        self.plots_card = PlotsCard(state.runs, self.tiles, self.curves, self.legend)
        notice = NetworkNotice(state.active_network, state.runs, state.settings, state.training)
        self.stage = Stage(
            self.cards, self.left, self.views, self.settings, self.input_card, self.plots_card, notice, state.lessons
        )
        create_column(self.left, parent=cards["left"]).setContentsMargins(1, 4, 1, SPACING)
        create_column(self.views, parent=cards["centre"]).setContentsMargins(CARD_MARGIN, 4, SPACING, 6)
        create_column(self.input_card, parent=cards["draw"]).setContentsMargins(CARD_MARGIN, 6, CARD_MARGIN, 6)
        create_column(self.plots_card, parent=cards["plots"])
        self.setCentralWidget(central := QWidget())
        bars = self.toolbar, self.banner, TransferBar(state.training.transfer)
        create_column(*bars, self.cards, parent=central, spacing=0, expanding=self.cards)
        # Not earlier: under a style sheet, Qt restyles a widget and all its descendants each time it is reparented.
        apply_style_sheet()

        screen_size = self.screen().availableSize()
        self.resize(min(screen_size.width(), 1400), min(screen_size.height() - 30, 820))
        self.restoreGeometry(self.preferences.read_layout("window"))
        self.reset_layout()
        self.cards.restore_state(self.preferences.read_layout)

    def _create_menus(self) -> None:
        sections = MenuSections(self, self.state, self.preferences, self.saver)
        export_actions = self.curves.export_menu.actions(), self.runs.export_menu.actions()
        menus: dict[str, list[Section]] = {
            "&File": [
                sections.create_open_actions(),
                self.data.data_actions,
                sections.create_save_actions(self._hand_in, self.save_run, *export_actions),
                [create_action(self, "&Grade…", self._show_grading_window, object_name="grade")],
                [create_action(self, "&Quit", self.close, "Ctrl+Q")],
            ],
            "&Run": [self.toolbar.training_actions, self.toolbar.comparison_actions, self.runs.run_actions],
            "&Draw": [
                self.input_card.input_actions,
                self.input_card.prediction_actions,
                sections.create_image_actions(self._focus_input),
            ],
            "&View": [
                sections.create_navigation_actions(self._focus_plots, self._focus_page),
                [
                    create_action(self, "&Weights", partial(self._focus_layers, "weights"), "Ctrl+6"),
                    create_action(self, "Gradient norms o&ver time", partial(self._focus_layers, "layers"), "Ctrl+7"),
                ],
                sections.create_layout_actions(self.cards, self.reset_layout),
                self.curves.plot_actions,
                sections.create_zoom_actions(),
                sections.create_theme_actions(),
            ],
            "&Help": [sections.create_help_actions()],
        }
        for title, menu_sections in menus.items():
            self.menuBar().addMenu(create_menu(self.menuBar(), title, *menu_sections))
        self.addAction(create_action(self, "Dismiss a message, or show all the cards", self._handle_escape, "Esc"))

    def _connect_signals(self) -> None:
        state, show_page = self.state, self.navigator.show_page
        state.notifier.error_reported.connect(self.banner.show_message)
        state.notifier.message_posted.connect(self.toast.show_message)
        state.data.opened.connect(self._show_opened_data)
        state.data.changed.connect(self._update_symbols_tab)
        state.data.label_column_needed.connect(partial(ask_for_label_column, self, state.data))
        state.data.encoding_needed.connect(partial(ask_for_encoding, self, state.data))
        state.data.file_needed.connect(partial(ask_for_moved_data, self, state.data))
        state.training.started.connect(self._show_started_training)
        state.training.lesson_started.connect(self._prepare_lesson_page)
        state.lessons.added.connect(partial(show_page, Page.LESSONS))
        state.lessons.replay_requested.connect(self._show_descent)
        state.lessons.watcher.error_resolved.connect(self.banner.hide)
        state.assignment.exercise_opened.connect(partial(show_page, Page.STEPS))
        state.assignment.hand_in_requested.connect(self._hand_in)
        state.costs.editor_requested.connect(self._focus_cost_editor)
        state.symbols.opened.connect(self._show_symbols)
        state.symbols.drawing_added.connect(self.banner.hide)
        self.symbols.class_named.connect(self.input_card.focus_input)
        self.legend.table_requested.connect(partial(show_page, Page.RUNS))
        self.left.changed.connect(self._mark_lessons_seen)
        state.lessons.page_changed.connect(lambda: self.toolbar.set_hint_visible(state.lessons.page is None))
        self.navigator.page_requested.connect(self.stage.reveal_page)
        self.toolbar.preset_selected.connect(state.active_network.show_untrained_run)
        # Queued, so that the size hints are those of the new font.
        self.preferences.restyled.connect(self.reset_layout, Qt.ConnectionType.QueuedConnection)

    # Layout

    def reset_layout(self) -> None:
        self.plots_card.set_list_requested(False)
        self.stage.arrange_cards()
        self.cards.reset_sizes()

    def _mark_lessons_seen(self) -> None:
        self.preferences.has_seen_lessons = True
        self.tiles.buttons[0].is_highlighted = False

    def _handle_escape(self) -> None:
        if self.banner.isVisible():
            self.banner.hide()
        else:
            self.cards.enlarge_card("")

    # Keyboard focus

    def _focus_page(self, page: Page) -> None:
        self.navigator.show_page(page)
        has_diagram = page is Page.NETWORK and not self.state.text.is_active
        (self.network.diagram if has_diagram else self.navigator.get_container(page).tabs).setFocus()

    def _focus_layers(self, view_name: str) -> None:
        self.layers.show_page(view_name)
        self._focus_page(Page.LAYERS)

    def _focus_plots(self) -> None:
        if not self.legend.isVisible():
            self.stage.leave_lesson()
            self.plots_card.set_list_requested(True)
        self.stage.reveal_card("plots")
        self.legend.list.setFocus()

    def _focus_input(self) -> None:
        self.stage.reveal_card("draw")
        self.input_card.focus_input()

    def _focus_cost_editor(self) -> None:
        self.navigator.show_page(Page.COSTS)
        self.costs.ensure_built()
        self.costs.editor.field.setFocus()

    # Reactions to the models

    def _show_symbols(self) -> None:
        self.state.sketch_model.clear()
        self.cards.enlarge_card("")
        self.navigator.show_page(Page.SYMBOLS)

    def _update_symbols_tab(self) -> None:
        """The page edits the current dataset, so it has no tab while another dataset is in use."""
        if not self.state.data.is_symbols:
            self.views.set_tab_visible(Page.SYMBOLS, False)

    def _show_opened_data(self) -> None:
        """Show how a file was read. Editable points need no page, as the input card shows them."""
        if not self.state.data.require_dataset().source.is_points:
            self.navigator.show_page(Page.DATA)

    def _show_descent(self) -> None:
        if not self.state.lessons.views:  # a lesson page with views of its own keeps them
            self.navigator.show_page(Page.COSTS)

    def _prepare_lesson_page(self, lesson: Lesson) -> None:
        if "steps" in self.state.lessons.views:
            self.steps.reset_step()

    def _show_started_training(self, plan: TrainingPlan) -> None:
        """Leave the Data page. For several runs, grow the plots card until the legend has a row for each group."""
        self.banner.hide()
        if self.state.lessons.views:
            return
        if self.views.current is Page.DATA:
            self.views.show_page(Page.NETWORK)
        if len(plan.runs) > 1:
            margin_height = self.cards.cards["plots"].height() - self.legend.height()
            legend_height = self.legend.compute_height(len(group_runs(plan.runs)))
            self.cards.grow_plots(max(legend_height + margin_height, self.cards.height() * 2 // 5))

    # Saving

    def save_run(self, run_id: str | None = None) -> None:
        """Ask for a path, and save the run `run_id` or, by default, the active network."""
        state = self.state
        run = state.runs.load_weights(state.runs.by_id[run_id]) if run_id else state.active_network.run_to_save
        record_export = partial(state.store_watcher.exported_epochs.update, {run.id: run.epoch})
        self.saver.save_run(run, state.runs.get_name(run), record_export)

    def _hand_in(self) -> None:
        state = self.state
        with state.notifier.report_errors():
            step_text = self.steps.format_visible_step()
            qsettings = self.preferences.qsettings
            ask_to_hand_in(self, state.runs, state.lessons, state.assignment, self.saver, qsettings, step_text)

    def _show_grading_window(self) -> None:
        from nnstudio.gui.app.grading import show_grading_window  # only teachers need it, so not at launch

        show_grading_window(self, self.state, self.navigator)

    def _confirm_unsaved_runs(self, errors_by_id: dict[str, str]) -> None:
        def close_anyway() -> None:
            self._discards_unsaved_runs = True
            self.close()

        first_id, names = next(iter(errors_by_id)), [self.state.runs.names[run_id] for run_id in errors_by_id]
        ask_about_unsaved(self, names, errors_by_id[first_id], partial(self.save_run, first_id), close_anyway)

    # Events

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._is_closed:
            return
        state = self.state
        state.training.queue.close()
        if not self._discards_unsaved_runs and (unsaved := state.store_watcher.find_unsaved_runs()):
            event.ignore()
            self._confirm_unsaved_runs(unsaved)
            return
        self._is_closed = True
        for dialog in self.findChildren(QDialog):
            dialog.close()
        state.close()
        self.preferences.save_state(state, {"window": self.saveGeometry(), **self.cards.save_state()})

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return move_focus(self, self.centralWidget(), forwards) or super().focusNextPrevChild(forwards)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(can_open(event.mimeData()))

    def dropEvent(self, event: QDropEvent) -> None:
        open_mime_data(self.state, event.mimeData())
