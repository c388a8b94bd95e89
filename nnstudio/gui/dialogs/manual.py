"""The viewer for the pages in docs/."""

import re
from pathlib import Path
from typing import Any

from nnstudio_data import RESOURCE_DIRECTORY
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QColor, QImage, QTextBlock, QTextCursor, QTextFrameFormat, QTextTable
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QWidget

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import create_button, describe_widget
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.gui.widgets.rich_text_view import RichTextView

PAGES = {
    "guide.md": "Guide",
    "glossary.md": "Glossary",
    "teaching.md": "For teachers",
    "one-step.md": "One step in full",
    "costs.md": "Cost functions",
    "regression.md": "Regression",
    "photos.md": "Photos",
    "text.md": "Text",
    "data.md": "Data",
    "python.md": "Python",
    "reference.md": "Reference",
    "lesson-files.md": "Lesson files",
    "formats.md": "File formats",
    "results.md": "Results",
    "performance.md": "Performance",
    "install.md": "Installing",
    "architecture.md": "Architecture",
}


def get_docs_directory() -> Path:
    """Return the copy in the package data or, in a source checkout, the repository's docs/."""
    return (
        RESOURCE_DIRECTORY / "docs"
        if (RESOURCE_DIRECTORY / "docs").is_dir()
        else RESOURCE_DIRECTORY.parents[1] / "docs"
    )


def to_anchor(heading: str) -> str:
    """Return the URL fragment that GitHub generates for `heading`."""
    return re.sub(r"\s", "-", re.sub(r"[^\w\s-]", "", heading.lower()))


class _PageView(RichTextView):
    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        """Load an image from docs/images only, scaled down to the width of the view."""
        image = QImage(str(get_docs_directory() / "images" / QUrl(name).fileName()))
        ratio = self.devicePixelRatioF()
        width = min(image.width(), round((self.width() - 60) * ratio))
        image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation) if width > 0 else image
        image.setDevicePixelRatio(ratio)
        return image


class ManualDialog(QDialog):
    def __init__(self, parent: QWidget, page: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("NN Studio manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        line_height = self.fontMetrics().height()
        self.contents, self.page = (
            describe_widget(QListWidget(), "Pages", object_name="manual_pages"),
            _PageView("The page"),
        )
        self.contents.addItems(list(PAGES.values()))
        self.contents.setFixedWidth(self.contents.sizeHintForColumn(0) + 2 * line_height)
        self.contents.currentRowChanged.connect(self._show_page)
        self.page.anchorClicked.connect(lambda link: self.open_link(link.toString()))
        self.page.document().setDocumentMargin(theme.CARD_MARGIN)
        self.search = describe_widget(QLineEdit(), "Find on this page", object_name="manual_search")
        self.search.setPlaceholderText("Find…")
        self.search.setFixedWidth(self.contents.width())
        self.search.returnPressed.connect(self._find_next)
        sidebar = create_column(self.search, self.contents, create_button("Close", self.close), expanding=self.contents)
        create_row(sidebar, self.page, parent=self, margin=10, expanding=self.page)
        self.resize(min(54 * line_height, parent.width()), parent.height() - 2 * line_height)
        self.show()
        self.open_link(page)

    def open_link(self, link: str) -> None:
        """Show the target of `link`, such as "data.md#flags". A link outside `PAGES` is ignored."""
        name, _, anchor = link.partition("#")
        if name in PAGES:
            self.contents.setCurrentRow(list(PAGES).index(name))
        for block in self._list_blocks() if anchor else ():
            if block.blockFormat().headingLevel() and to_anchor(block.text()) == anchor:
                top = self.page.document().documentLayout().blockBoundingRect(block).top()
                self.page.verticalScrollBar().setValue(round(top))

    def _list_blocks(self) -> list[QTextBlock]:
        document = self.page.document()
        return [document.findBlockByNumber(number) for number in range(document.blockCount())]

    def _show_page(self, page_index: int) -> None:
        self.page.show_markdown((get_docs_directory() / list(PAGES)[page_index]).read_text("utf-8"))
        cursor, line_height = QTextCursor(self.page.document()), self.fontMetrics().height()
        cursor.beginEditBlock()
        for block in self._list_blocks():
            if block.blockFormat().headingLevel() > 1:
                block_format = block.blockFormat()
                block_format.setTopMargin(1.2 * line_height)
                block_format.setBottomMargin(0.4 * line_height)
                QTextCursor(block).setBlockFormat(block_format)
        for table in self.page.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                table_format = table.format()
                table_format.setCellPadding(5)
                table_format.setBorder(1)
                table_format.setBorderCollapse(True)
                table_format.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
                table_format.setBorderBrush(QColor(theme.get_current().outline))
                table.setFormat(table_format)
        cursor.endEditBlock()

    def _find_next(self) -> None:
        if not self.page.find(self.search.text()):
            self.page.moveCursor(QTextCursor.MoveOperation.Start)
            self.page.find(self.search.text())
