"""The files that were opened last."""

import json
import os
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from workbench.folders import is_own_copy
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document

_MOST = 10


class RecentFiles(QObject):
    changed = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._settings = context.settings
        context.opener.opened.connect(self._add)

    def paths(self) -> list[Path]:
        """Those that still exist, newest first."""
        try:
            names = json.loads(str(self._settings.value("recent", "[]")))
            return [Path(name) for name in names if os.path.isfile(name)]
        except (ValueError, TypeError):
            return []

    def _add(self, document: Document) -> None:
        if document.path is not None and not is_own_copy(document.path):
            paths = list(dict.fromkeys([document.path, *self.paths()]))[:_MOST]
            self._settings.setValue("recent", json.dumps(list(map(str, paths))))
            self.changed.emit()
