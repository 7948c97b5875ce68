"""The monkey's files. It stays in its folder: choosers answer with scratch paths, and no link opens."""

import itertools
import random
import shutil
from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog

from workbench.demo import SAMPLES

_LONG_LOG_BYTES = 3_000_000  # slow enough to be closed while it loads


class Surroundings:
    def __init__(
        self, folder: Path, more: Path | None, chance: random.Random, log: Callable[..., None]
    ) -> None:
        self._chance, self._log, self._numbers = chance, log, itertools.count()
        files, self.saved = folder / "files", folder / "saved"
        self.saved.mkdir()
        files.mkdir()
        for sample in SAMPLES:
            sample.write(files)
        text = (files / "driver.log").read_bytes()
        (files / "long.log").write_bytes(text * (_LONG_LOG_BYTES // len(text)))
        (files / "cut.hwx").write_bytes((files / "chain.hwx").read_bytes()[:0x4400])
        (files / "junk.bin").write_bytes(random.Random(0).randbytes(3000))
        self._own = sorted(files.iterdir())
        found = sorted(path for path in more.rglob("*") if path.is_file()) if more else []
        self._others = [Path(shutil.copy(path, files / f"{path.parent.name}-{path.name}")) for path in found]

        QFileDialog.getOpenFileName = lambda _, title, *rest: (self._to_open(title), "")
        QFileDialog.getOpenFileNames = lambda _, title, *rest: (self._several(title), "")
        QFileDialog.getSaveFileName = lambda _, title, name, *rest: (self._to_save(title, name), "")
        QFileDialog.getExistingDirectory = lambda *_: str(self.saved)
        QDesktopServices.openUrl = lambda url: True

    def any_file(self) -> Path:
        return self._chance.choice(
            self._others if self._others and self._chance.random() < 0.5 else self._own
        )

    def _project(self) -> Path:
        return self.saved / f"p{self._chance.randrange(3)}.anewb"

    def _several(self, title: str) -> list[str]:
        return [self._to_open(title) for _ in range(self._chance.randint(1, 3))]

    def _to_open(self, title: str) -> str:
        written = sorted(path for path in self.saved.iterdir() if ".anewb" not in path.name)
        path = self._chance.choice(written) if written and self._chance.random() < 0.3 else self.any_file()
        self._log("choose", title, path := self._project() if "Project" in title else path)
        return str(path)

    def _to_save(self, title: str, name: str) -> str:
        path = (
            self._project() if "Project" in title else self.saved / f"{next(self._numbers)}-{Path(name).name}"
        )
        self._log("choose", title, path)
        return str(path)
