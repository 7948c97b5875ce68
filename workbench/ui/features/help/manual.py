"""The manual, read from the installed files: a list of its pages, the page, and a search."""

from __future__ import annotations

import os
import re
from html import escape, unescape
from pathlib import Path

from markdown_it import MarkdownIt
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QImageReader, QKeySequence, QShortcut, QTextCursor
from PySide6.QtWidgets import QDialog, QFrame, QListWidget, QTextBrowser, QToolButton, QWidget

from workbench.ui.features.help.pages import manual_folder
from workbench.ui.widgets.filter_box import FilterBox, control_bar
from workbench.ui.widgets.icons import icon
from workbench.ui.widgets.layouts import split, stack
from workbench.ui.widgets.text import fixed_font
from workbench.ui.widgets.theme import Theme, colours

_WIDEST_PICTURE = 720


def anchor_of(heading: str) -> str:
    """A heading's name in links, as forges make it."""
    return re.sub(r"[^\w -]", "", unescape(re.sub(r"<[^>]*>", "", heading)).lower()).replace(" ", "-")


def to_html(page: Path) -> str:
    def heading(found: re.Match[str]) -> str:
        return f'{found[1]}<a name="{anchor_of(found[2])}">{found[2]}</a>'

    def picture(found: re.Match[str]) -> str:
        path = page.parent / found[1]
        width = min(QImageReader(str(path)).size().width(), _WIDEST_PICTURE)
        return f'<img width="{width}" src="{escape(QUrl.fromLocalFile(path).toString())}"'

    html = MarkdownIt("commonmark").enable("table").render(page.read_text("utf-8"))
    html = re.sub(r"(<h\d>)(.*?)(?=</h\d>)", heading, html)
    html = re.sub(r'<img src="([^":]*)"', picture, html).replace("\n</code></pre>", "</code></pre>")
    return html.replace("<table>", '<table cellpadding="5" width="100%">')


class _Page(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> QImage:
        """Only pictures, and only from the disk. Qt's own way of shrinking one makes its text unreadable."""
        picture = QImage(QUrl(name).toLocalFile())
        pixels = round(_WIDEST_PICTURE * self.devicePixelRatioF())
        if picture.width() <= pixels:
            return picture
        return picture.scaledToWidth(pixels, Qt.TransformationMode.SmoothTransformation)


class Manual(QDialog):
    def __init__(self, parent: QWidget, theme: Theme) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        folder = manual_folder()
        self._texts = {path: path.read_text("utf-8") for path in folder.glob("*.md")}
        self._paths = sorted(self._texts, key=self._title)
        self._history: list[tuple[Path, int]] = []
        self.page: Path | None = None
        self.contents = QListWidget()
        self.contents.setSpacing(3)
        self.contents.setWordWrap(True)
        self.contents.setAccessibleName("Pages")
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.addItems([self._title(path) for path in self._paths])
        self.text = _Page(openLinks=False)
        self.text.setFrameShape(QFrame.Shape.NoFrame)
        self.text.setAccessibleName("Page")
        self.text.document().setDocumentMargin(18)
        tip = "List the pages that have these words; Enter goes to the next place"
        self.search = FilterBox("Search the manual", tip, self.text, "search")
        self.back = QToolButton()
        self.back.setIcon(icon("back"))
        self.back.setToolTip("Back to the page before (Alt+Left)")
        self.back.setAccessibleName("Back")
        halves = split(Qt.Orientation.Horizontal, self.contents, self.text)
        halves.setStretchFactor(1, 1)
        halves.setSizes([230, 790])
        stack(self, control_bar(self.search, self.back), halves)
        self.resize(1020, 720)
        self.text.setFocus()

        self.contents.currentRowChanged.connect(self._choose)
        self.text.anchorClicked.connect(self._follow)
        self.search.textChanged.connect(self._narrow)
        self.search.returnPressed.connect(self._find_next)
        self.back.clicked.connect(self._go_back)
        QShortcut(QKeySequence("Alt+Left"), self).activated.connect(self.back.click)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search.begin)
        theme.changed.connect(self._render)

    def turn_to(self, link: str) -> None:
        """`link` is a page's file name, with or without a heading after `#`."""
        name, _, heading = link.partition("#")
        self._open(manual_folder() / name, heading)

    def _title(self, path: Path) -> str:
        return self._texts[path].partition("\n")[0].lstrip("# ")

    def _open(self, path: Path, heading: str = "") -> None:
        if self.page is not None:
            self._history.append((self.page, self.text.verticalScrollBar().value()))
        self._show(path)
        self.text.scrollToAnchor(heading)

    def _show(self, path: Path) -> None:
        self.page = path
        self._render()
        self.back.setEnabled(bool(self._history))
        self.contents.setCurrentRow(self._paths.index(path) if path in self._paths else -1)
        self.setWindowTitle(f"{self._title(path)} — Manual" if path in self._texts else "Manual")

    def _render(self) -> None:
        now = colours()
        self.text.document().setDefaultStyleSheet(
            f"a {{ color: {now.accent}; text-decoration: none }} h1 a, h2 a, h3 a {{ color: {now.text} }}"
            f" code {{ font-family: '{fixed_font().family()}' }} pre {{ white-space: pre-wrap }}"
            f" pre, th {{ background-color: {now.window} }} th {{ text-align: left }}"
            " table, pre { margin-top: 8px } li { margin-bottom: 4px }"
            f" table {{ border-collapse: collapse }} td {{ border-bottom: 1px solid {now.border} }}"
        )
        if self.page is not None:
            self.text.setHtml(to_html(self.page))

    def _choose(self, row: int) -> None:
        if row >= 0 and self._paths[row] != self.page:
            self._open(self._paths[row])
            self.text.find(self.search.text())

    def _go_back(self) -> None:
        path, scrolled = self._history.pop()
        self._show(path)
        self.text.verticalScrollBar().setValue(scrolled)

    def _follow(self, url: QUrl) -> None:
        assert self.page is not None
        path = Path(os.path.normpath(self.page.parent / url.path())) if url.path() else self.page
        if url.scheme() in ("http", "https"):
            QDesktopServices.openUrl(url)
        elif path.suffix == ".md" and path.is_file():
            self._open(path, url.fragment())

    def _narrow(self, words: str) -> None:
        for row, path in enumerate(self._paths):
            self.contents.setRowHidden(row, words.casefold() not in self._texts[path].casefold())

    def _find_next(self) -> None:
        """On this page, and then on the next that is listed."""
        if self.search.text() and not self.text.find(self.search.text()):
            listed = [row for row in range(len(self._paths)) if not self.contents.isRowHidden(row)]
            later = [row for row in listed if row > self.contents.currentRow()] or listed
            self.contents.setCurrentRow(later[0] if later else self.contents.currentRow())
            self.text.moveCursor(QTextCursor.MoveOperation.Start)
            self.text.find(self.search.text())
