"""Chooses the view that suits the active language model, and keeps it up to date."""

import numpy as np
from PySide6.QtWidgets import QStackedWidget

from nnstudio.analysis.generation import LanguageModel
from nnstudio.analysis.text_inspection import compute_pair_probabilities, trace_prompt
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.text import TextModel
from nnstudio.gui.panels.network.text.attention_diagram import AttentionDiagram
from nnstudio.gui.panels.network.text.attention_table import AttentionTable
from nnstudio.gui.panels.network.text.context_diagram import ContextDiagram
from nnstudio.gui.panels.network.text.pair_tables import MAX_CHARACTERS, PairTables
from nnstudio.gui.widgets.layout import create_column, create_scroll_area
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.nn.arrays import Array
from nnstudio.tasks.next_token import count_pairs, format_character

COUNT_JOB = "pair counts"


class LanguageNetworkPanel(LazyPanel):
    refresh_interval_ms = 120

    def __init__(
        self, active_network: ActiveNetworkModel, text: TextModel, jobs: BackgroundJobs, notifier: Notifier
    ) -> None:
        super().__init__()
        self._active_network, self._text, self._jobs, self._notifier = active_network, text, jobs, notifier
        self._is_table_open = False
        self._counts: Array | None = None
        self._counts_key: object = None
        active_network.changed.connect(self.schedule_refresh)
        text.prompt_changed.connect(self.schedule_delayed_refresh)  # the next character's bars are painted first

    def build_widgets(self) -> None:
        self.diagram, self.pair_tables, self.context_diagram = AttentionDiagram(), PairTables(), ContextDiagram()
        self.table = AttentionTable(self._select_next_head, self._close_table)
        self._diagram_area, self._pages = create_scroll_area(self.diagram), QStackedWidget()
        for page in (self._diagram_area, self.table, self.pair_tables, self.context_diagram):
            self._pages.addWidget(page)
        create_column(self._pages, parent=self)
        self.diagram.block_opened.connect(self._open_table)
        self.diagram.position_chosen.connect(lambda: self._notifier.report_action("choose-position"))

    def show_views(self, views: tuple[str, ...]) -> None:
        self._is_table_open = "attention" in views
        self.schedule_refresh()

    def refresh(self) -> None:
        model = self._text.get_model()
        trace = trace_prompt(model, self._text.prompt)
        if trace.attention:
            diagram = self.diagram
            diagram.show_trace(trace, model.preprocessor.vocabulary)
            if self._is_table_open:
                index = diagram.block_index
                title = f"Block {index + 1}, {diagram.format_head(index).lower()}"
                self.table.show_step(diagram.get_step(index), diagram.characters, title, diagram.get_head_count(index))
            self._pages.setCurrentWidget(self.table if self._is_table_open else self._diagram_area)
        elif self._active_network.run.settings.hidden:
            self.context_diagram.show_trace(trace, model)
            self._pages.setCurrentWidget(self.context_diagram)
        else:
            self._show_pair_tables(model, trace.tokens[-1])
            self._pages.setCurrentWidget(self.pair_tables)

    def _show_pair_tables(self, model: LanguageModel, current_token: int) -> None:
        vocabulary, tokens = model.preprocessor.vocabulary, self._text.list_frequent_tokens(MAX_CHARACTERS)
        characters = "".join(vocabulary[token] for token in tokens)
        tables = [compute_pair_probabilities(model, characters)[:, tokens]]
        self._update_counts(vocabulary)
        if self._counts is not None:
            rows = self._counts[tokens]
            tables.append(rows[:, tokens] / np.maximum(rows.sum(axis=1, keepdims=True), 1))
        row = tokens.tolist().index(current_token) if current_token in tokens else None
        note = f"({len(tokens)} of {len(vocabulary) - 1:,} characters)" * (len(tokens) < len(vocabulary) - 1)
        self.pair_tables.show_tables(list(map(format_character, characters)), tables, row, note)

    def _update_counts(self, vocabulary: str) -> None:
        training = self._text.find_splits().get("train")
        if (key := (self._active_network.run.id, training is None)) == self._counts_key:
            return
        self._counts_key, self._counts = key, None
        self._jobs.cancel(COUNT_JOB)
        if training is not None:
            self._jobs.start(COUNT_JOB, lambda _: count_pairs(training, vocabulary), self._set_counts)

    def _set_counts(self, counts: Array) -> None:
        self._counts = counts
        self.schedule_refresh()

    def _select_next_head(self) -> None:
        self.diagram.select_next_head()
        self.refresh()

    def _open_table(self) -> None:
        self._is_table_open = True
        self.refresh()
        self.table.table.setFocus()
        self._notifier.report_action("open-attention")

    def _close_table(self) -> None:
        self._is_table_open = False
        self.refresh()
        self.diagram.setFocus()
