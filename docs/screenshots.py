"""Remakes the pictures in docs/images by following the tutorial in the real window. It needs no display."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from decoders.assignments import assignment
from workbench.demo import write_samples
from workbench.ui.shell.selection import Selection
from workbench.ui.window import MainWindow

IMAGES = Path(__file__).parent / "images"


class Stage:
    """A window with a project of its own, and the steps that the pictures share."""

    def __init__(self, samples: Path, theme: str) -> None:
        os.environ["ANEWB_HOME"] = tempfile.mkdtemp(dir=samples.parent)
        self.samples, self.window = samples, MainWindow(theme=theme, unattended=True)
        self.context = self.window.context
        self.window.show()
        self.window.settle()

    def open(self, *names: str, compare: bool = False) -> None:
        self.context.opener.open_paths([self.samples / name for name in names], compare=compare)
        self.window.settle()

    def do(self, *actions: str) -> None:
        for name in actions:
            self.context.actions[name].trigger()
            self.window.settle()

    def edit(self, name: str, value: str) -> None:
        document = self.context.documents.programs()[0]
        document.apply(assignment(document.program, 0, name, value))
        self.window.settle()

    def select(self, field: str | None = None, task: int = 0) -> None:
        found = self.context.table.find(field) if field else None
        self.context.selection.select(Selection(self.context.documents[0], task, field=found))
        self.window.settle()


def explain(stage: Stage) -> None:
    stage.open("attention.hwx")
    stage.do("pane.explain")
    panes = {pane.objectName(): pane for pane in stage.context.panes}
    panes["captures"].close()
    panes["inspector"].close()
    stage.window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, panes["explain"])
    stage.window.resizeDocks([panes["explain"]], [560], Qt.Orientation.Horizontal)
    stage.do("replay.run")
    stage.select(task=17)
    stage.do("step.here")


def compare(stage: Stage) -> None:
    stage.open("add.hwx", "multiply.hwx", compare=True)


def replay(stage: Stage) -> None:
    stage.open("add.hwx", "multiply.hwx", compare=True)
    stage.edit("PE.Cfg.OpMode", "max")
    stage.do("replay.run")
    stage.select()
    stage.select("PE.Cfg.OpMode")


def picture(stage: Stage) -> None:
    stage.open("edges.hwx")
    for offset, weight in enumerate((-1, -2, -1, 0, 0, 0, 1, 2, 1)):
        stage.edit(f"weights[{2 * offset}]", str(weight))
    stage.do("replay.run", "view.enlarge")


def dataflow(stage: Stage) -> None:
    stage.open("chain.hwx")
    stage.do("replay.run", "pane.plugin.dataflow")
    stage.select(task=1)


def trace(stage: Stage) -> None:
    stage.open("driver.log")
    stage.do("trace.next_submit", "pane.submits")


SCENES: dict[Callable[[Stage], None], str] = {
    explain: "light",
    compare: "light",
    replay: "light",
    picture: "dark",
    dataflow: "light",
    trace: "dark",
}


def main(folder: Path) -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["ANEWB_AUTHOR"] = "you"
    _ = QApplication([])
    with tempfile.TemporaryDirectory() as scratch:
        samples = Path(scratch, "samples")
        write_samples(samples)
        for scene, theme in SCENES.items():
            stage = Stage(samples, theme)
            scene(stage)
            saved = stage.window.grab().save(str(folder / f"{scene.__name__}.png"))
            errors = getattr(stage.context.dialogs, "errors", [])
            stage.window.dispose()
            if errors or not saved:
                sys.exit(f"{scene.__name__}: {errors or 'the picture could not be saved'}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else IMAGES)
