"""Light and dark colours, following the system unless the user chooses."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from functools import cache, lru_cache
from string import Template
from typing import Any

import shiboken6
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QPalette, QPen
from PySide6.QtWidgets import QApplication

from workbench.ui.widgets.icons import ART_FOLDER

MODES = ("system", "light", "dark")


@dataclass(frozen=True)
class Colours:
    """Colours by role, as "#rrggbb". From `accent` on, each reads as text; `tint` makes it a background."""

    dark: bool
    window: str
    base: str
    stripe: str
    button: str
    border: str
    selection: str
    text: str
    muted: str
    accent: str
    ok: str  # also: added
    warning: str  # also: changed
    error: str  # also: removed
    edited: str
    unknown: str
    series: tuple[str, ...]  # for plots

    def tint(self, colour: str, strength: float = 0.18) -> QColor:
        """An opaque background with a little of `colour`, under which ordinary text stays readable."""
        return QColor(_mixed(self.base, colour, strength))


@lru_cache(maxsize=256)
def _mixed(background: str, colour: str, strength: float) -> QColor:
    under, over = QColor(background), QColor(colour)
    pairs = (under.red(), over.red()), (under.green(), over.green()), (under.blue(), over.blue())
    red, green, blue = (round(low + (high - low) * strength) for low, high in pairs)
    return QColor(red, green, blue)


LIGHT = Colours(
    dark=False,
    window="#f2f3f5",
    base="#ffffff",
    stripe="#f8f9fb",
    button="#fcfcfd",
    border="#d5d9df",
    selection="#d3e4fd",
    text="#1d2229",
    muted="#646d7a",
    accent="#1763cf",
    ok="#19773a",
    warning="#946000",
    error="#c62a32",
    edited="#b8500a",
    unknown="#8546cf",
    series=("#1763cf", "#d9620f", "#19873f", "#8546cf", "#c62a5e", "#0b8491", "#946f00", "#646d7a"),
)
DARK = Colours(
    dark=True,
    window="#24272d",
    base="#1a1c21",
    stripe="#1e2126",
    button="#30343c",
    border="#3a3f48",
    selection="#26456f",
    text="#e1e4e9",
    muted="#98a1ae",
    accent="#66a8ff",
    ok="#5cc97c",
    warning="#e2b341",
    error="#ff7b78",
    edited="#ffa25c",
    unknown="#c59cff",
    series=("#66a8ff", "#ffa25c", "#5cc97c", "#c59cff", "#ff7ba6", "#4fcbd6", "#e2c341", "#98a1ae"),
)


@cache
def colours() -> Colours:
    """The colours in use. Ask when painting and keep no copy: then a change of theme needs no code."""
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT


class Tone(Enum):
    """One of `Colours`, in its light and its dark form: it can be kept across a change of theme."""

    TEXT = LIGHT.text, DARK.text
    MUTED = LIGHT.muted, DARK.muted
    ACCENT = LIGHT.accent, DARK.accent
    OK = LIGHT.ok, DARK.ok
    WARNING = LIGHT.warning, DARK.warning
    ERROR = LIGHT.error, DARK.error
    EDITED = LIGHT.edited, DARK.edited
    UNKNOWN = LIGHT.unknown, DARK.unknown

    def colour(self) -> QColor:
        light, dark = self.value
        return QColor(dark if colours().dark else light)

    def tint(self, strength: float = 0.18) -> QColor:
        return colours().tint(self.colour().name(), strength)


class Theme(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, mode: str) -> None:
        super().__init__(parent)
        self._plots: list[Any] = []
        self.set_mode(mode)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply)

    def set_mode(self, mode: str) -> None:
        self.mode = mode if mode in MODES else "system"
        self._apply()

    def style_plot(self, plot: Any) -> None:
        """Give a pyqtgraph PlotWidget or GraphicsLayoutWidget the theme's background and axes, from now on.

        Curves keep their pens: colour them from `colours().series`, and again on `changed`.
        """
        self._plots = [*filter(shiboken6.isValid, self._plots), plot]
        _paint_plot(plot)

    def _apply(self) -> None:
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
        chosen = DARK if self.mode == "dark" or (self.mode == "system" and system_is_dark) else LIGHT
        sheet = _style_sheet(chosen)
        if application.styleSheet() == sheet:
            return
        if not application.styleSheet():
            application.setStyle("Fusion")
        application.setPalette(_palette(chosen))
        colours.cache_clear()
        application.setStyleSheet(sheet)
        for plot in filter(shiboken6.isValid, self._plots):
            _paint_plot(plot)
        self.changed.emit()


def plot_pen(colour: str | QColor, width: float = 1, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    """A pen that looks as thick on a high-density screen. pyqtgraph's own count the device's pixels."""
    screen = QGuiApplication.primaryScreen()
    pen = QPen(QColor(colour), width * (screen.devicePixelRatio() if screen else 1), style)
    pen.setCosmetic(True)
    return pen


def _paint_plot(plot: Any) -> None:
    import pyqtgraph

    now = colours()
    plot.setBackground(now.base)
    for item in plot.scene().items():
        if isinstance(item, pyqtgraph.AxisItem):
            item.setPen(now.muted)
            item.setTextPen(now.muted)
        elif isinstance(item, pyqtgraph.LabelItem):
            item.setText(item.text, color=now.text)


def _palette(chosen: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(chosen.button), QColor(chosen.window))
    text_roles = (role.WindowText, role.Text, role.ButtonText, role.HighlightedText, role.ToolTipText)
    for roles, colour in (
        (text_roles, chosen.text),
        ((role.Base, role.ToolTipBase), chosen.base),
        ((role.AlternateBase,), chosen.stripe),
        ((role.Highlight,), chosen.selection),
        ((role.Link, role.LinkVisited, role.Accent), chosen.accent),
        ((role.PlaceholderText,), chosen.muted),
        ((role.Mid,), chosen.border),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in text_roles:
        palette.setColor(QPalette.ColorGroup.Disabled, each, chosen.tint(chosen.muted, 0.7))
    return palette


def _style_sheet(chosen: Colours) -> str:
    return Template((ART_FOLDER / "window.qss").read_text("utf-8")).substitute(
        vars(chosen),
        accent_tint=chosen.tint(chosen.accent, 0.12).name(),
        warning_tint=chosen.tint(chosen.warning, 0.12).name(),
        error_tint=chosen.tint(chosen.error, 0.12).name(),
        hover=chosen.tint(chosen.muted, 0.22).name(),
        disabled=chosen.tint(chosen.muted, 0.7).name(),
        handle=chosen.tint(chosen.muted, 0.45).name(),
        art=ART_FOLDER.as_posix().replace('"', '\\"'),
    )
