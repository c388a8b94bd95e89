"""A read-only view of Markdown or HTML."""

import re
from math import ceil
from typing import Any

from PySide6.QtCore import QSizeF, Qt, QUrl
from PySide6.QtGui import QTextBlockFormat, QTextCursor, QTextDocument
from PySide6.QtWidgets import QTextBrowser

from nnstudio.gui.widgets.controls import describe_widget

NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
BRACKET_PATTERN = re.compile(r"\([^()]*\)|\[[^][]*\]")
WORD_PATTERN = re.compile(r"[A-Za-z]{3}")  # three letters: longer than any variable name and than "ln"


def insert_no_break_spaces(text: str) -> str:
    """Prevent line breaks inside brackets that hold only mathematics, around = and −, and after "ln"."""
    text = BRACKET_PATTERN.sub(
        lambda match: match[0] if WORD_PATTERN.search(match[0]) else re.sub(r"\s", NO_BREAK_SPACE, match[0]), text
    )
    text = re.sub(r"(?<=\S)\s([=−])\s(?=\S)", rf"{NO_BREAK_SPACE}\1{NO_BREAK_SPACE}", text)
    return re.sub(r"(?<=\bln) ", NO_BREAK_SPACE, text)


class RichTextView(QTextBrowser):
    """Lessons are untrusted input, so HTML in Markdown stays text, links do not open and no resource is loaded."""

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        describe_widget(self, accessible_name)
        self._html = ""
        self.setOpenLinks(False)
        self.setTabChangesFocus(True)
        self.setMinimumSize(60, 40)
        self.document().setDocumentMargin(4)

    def fit_height(self) -> None:
        """Keep the height equal to the document's from now on, for use inside a scroll area."""
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().documentLayout().documentSizeChanged.connect(self._on_document_resized)

    def _on_document_resized(self, size: QSizeF) -> None:
        self.setFixedHeight(ceil(size.height()) + 2 * self.frameWidth())

    def show_markdown(self, text: str) -> None:
        features = QTextDocument.MarkdownFeature
        self.document().setMarkdown(
            insert_no_break_spaces(text), features.MarkdownDialectGitHub | features.MarkdownNoHTML
        )
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def set_line_height(self, percent: int) -> None:
        """Set the line height of the text that is showing, relative to the font's."""
        cursor, block_format = QTextCursor(self.document()), QTextBlockFormat()
        block_format.setLineHeight(percent, QTextBlockFormat.LineHeightTypes.ProportionalHeight.value)
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.mergeBlockFormat(block_format)

    def show_trusted_html(self, html: str) -> None:
        """Show `html`, in which user input must be escaped. If it is unchanged, the scroll position is kept."""
        if html != self._html:
            self._html = html
            self.setHtml(html)

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        return b""
