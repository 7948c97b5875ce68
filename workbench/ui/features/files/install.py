"""Getting captures in: the Open dialog, recent files, dropping and pasting."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData
from PySide6.QtGui import QDropEvent, QGuiApplication

from workbench.ui.shell.context import Context
from workbench.ui.shell.recent import RecentFiles
from workbench.ui.widgets.text import menu_text, tooltip


def install(context: Context) -> None:
    def open_files() -> None:
        for path in context.dialogs.ask_open_paths("Open Captures"):
            context.open_path(path)

    def open_chain() -> None:
        from decoders.generations import GENERATIONS

        choices = {f"{generation.name} ({generation.chips})": generation.name for generation in GENERATIONS}
        prompt = "A bare chain does not say which chip it is for. Read it as:"
        path = context.dialogs.ask_open_path("Open a Bare Task Chain")
        if path and (choice := context.dialogs.ask_choice("Generation", prompt, list(choices))):
            context.open_path(path, generation=choices[choice])

    def paste() -> None:
        if not _open_mime(context, QGuiApplication.clipboard().mimeData()):
            context.show_status("The clipboard holds no text or file to open")

    def close_all() -> None:
        for document in context.documents:
            context.close_document(document)

    add = context.add_action
    tip = "Open programs, traces, dumps or recordings"
    add(
        "file.open",
        "&Open…",
        open_files,
        menu="File",
        group=5,
        tip=tip,
        shortcut="Ctrl+O",
        icon="open",
        toolbar="file",
    )
    tip = "Open a bare task chain of a chosen chip generation"
    add("file.open_chain", "Open Task Chain As…", open_chain, menu="File", group=5, tip=tip)
    tip = "Open the hex dump or log on the clipboard"
    add("file.paste", "Open from Clip&board", paste, menu="File", group=5, tip=tip, shortcut="Ctrl+V")
    _add_recent_menu(context)
    add(
        "file.close",
        "&Close",
        lambda: context.tabs.request_close(context.tabs.currentWidget()),
        menu="File",
        group=80,
        tip="Close this tab",
        shortcut="Ctrl+W",
        enabled=context.tabs.count,
    )
    tip = "Close every capture"
    add(
        "file.close_all",
        "Close All",
        close_all,
        menu="File",
        group=80,
        tip=tip,
        enabled=lambda: context.documents,
    )
    tip = "Close the window; open captures and edits come back next time"
    quit_action = add(
        "file.quit", "&Quit", context.window.close, menu="File", group=90, tip=tip, shortcut="Ctrl+Q"
    )
    quit_action.setMenuRole(quit_action.MenuRole.QuitRole)
    context.window.setAcceptDrops(True)
    context.hooks.take_drop = partial(_take_drop, context)


def _add_recent_menu(context: Context) -> None:
    recent = context.shared(RecentFiles)
    menu = context.actions.menu("File/Open &Recent", group=5)

    def fill() -> None:
        menu.clear()
        for path in recent.paths():
            action = menu.addAction(menu_text(path.name))
            action.setToolTip(tooltip(str(path)))
            action.triggered.connect(lambda _=False, path=path: context.open_path(path))
        if menu.isEmpty():
            menu.addAction("No recent files").setEnabled(False)

    menu.aboutToShow.connect(fill)


def _local_paths(mime: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in mime.urls() if url.isLocalFile()]


def _open_mime(context: Context, mime: QMimeData | None) -> bool:
    """Open the files, or else the text, that was pasted or dropped. False if there is neither."""
    if mime is None:
        return False
    if paths := _local_paths(mime):
        for path in paths:
            context.open_path(path)
    elif mime.text().strip():
        context.open_bytes(mime.text().encode(errors="replace"), "pasted text")
    else:
        return False
    return True


def _take_drop(context: Context, event: QDropEvent) -> None:
    mime = event.mimeData()
    if event.source() is None and (_local_paths(mime) or (mime.hasText() and not mime.hasUrls())):
        event.acceptProposedAction()
        if event.type() == QEvent.Type.Drop:
            _open_mime(context, mime)
