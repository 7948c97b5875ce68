"""Random clicks, drags, keys and words, on whatever widgets are on the screen."""

import random
from collections.abc import Callable

import shiboken6
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QApplication,
    QComboBox,
    QLineEdit,
    QMenu,
    QMessageBox,
    QTabBar,
    QWidget,
)

NEVER = "file.quit"

# No word is a path or a host, and the console can do no harm with any.
_WORDS = (
    *("", "0", "1", "2", "7", "64", "-1", "0.5", "0x8800", "0xffffffff", "99999999999999999999", "128 bytes"),
    *("max", "mul", "ReluEn", "OpMode", "PE.Cfg.OpMode", "header[8]", "@0x422c", "conv Cin>=64", "00 88"),
    *("write", "reg == REQ_PUSH", "read and value > 3", "ramp", "virtual", "model", "1x8x4x4", "0-3"),
    *("kind:note", "#1", "Mystery", "a note", "(", "<b>&"),
)
_Key, _Modifier, _LEFT = Qt.Key, Qt.KeyboardModifier, Qt.MouseButton.LeftButton
_KEYS = (
    *[_Key.Key_Down] * 5,
    *(_Key.Key_Up, _Key.Key_Left, _Key.Key_Right, _Key.Key_Home, _Key.Key_End, _Key.Key_PageDown),
    *(_Key.Key_Return, _Key.Key_Return, _Key.Key_Space, _Key.Key_Tab, _Key.Key_Escape, _Key.Key_Delete),
    *(_Key.Key_F2, _Key.Key_F3, _Key.Key_Plus),
)
_TARGETS = (*[(QAbstractScrollArea,)] * 3, (QAbstractButton,), (QTabBar, QComboBox, QLineEdit), (QWidget,))
_GESTURES = (*["click"] * 6, "double", "double", "ctrl", "shift", "drag", "wheel", "menu", "hover")
_HELD = {"ctrl": _Modifier.ControlModifier, "shift": _Modifier.ShiftModifier}


def _name(widget: QWidget | None) -> str:
    text = widget.text()[:30] if isinstance(widget, QAbstractButton) else ""
    return f"{type(widget.parent()).__name__}/{type(widget).__name__}[{text}]" if widget else "nothing"


class Hands:
    def __init__(self, chance: random.Random, log: Callable[..., None]) -> None:
        self._chance, self._log = chance, log

    def in_window(self, root: QWidget) -> None:
        self._chance.choice([*[self._mouse] * 5, *[self._key] * 3, self._type])(root)

    def in_dialog(self, dialog: QWidget) -> None:
        if isinstance(dialog, QMessageBox):
            button = self._chance.choice(
                [each for each in dialog.buttons() if "Details..." not in each.text()]
            )
            self._log("answer", button.text(), "to", ascii(dialog.text()[:200]))
            button.click()
        else:
            self._chance.choice([*[self._type] * 3, self._mouse, self._key])(dialog)

    def in_popup(self, popup: QWidget) -> None:
        if not isinstance(popup, QMenu):
            self._key(popup, self._chance.choice([_Key.Key_Down, _Key.Key_Return, _Key.Key_Escape]))
            return
        usable = (each for each in popup.actions() if each.isEnabled() and each.isVisible())
        offered = [each for each in usable if not each.isSeparator() and each.objectName() != NEVER]
        if offered and self._chance.random() < 0.8:
            popup.setActiveAction(action := self._chance.choice(offered))
            self._log("pick", action.text())
            self._key(popup, _Key.Key_Return)
        else:
            self._key(popup, _Key.Key_Escape)

    def dismiss(self, widget: QWidget) -> None:
        """A question is answered with yes, since it may be whether to discard what was typed."""
        self._log("dismiss", _name(widget))
        if isinstance(widget, QMessageBox):
            for button in widget.buttons():
                if widget.buttonRole(button) == QMessageBox.ButtonRole.AcceptRole:
                    button.click()
                    return
        widget.close()

    def _key(self, root: QWidget, key: Qt.Key | None = None) -> None:
        key = key or self._chance.choice(_KEYS)
        self._log("key", key.name, _name(root.focusWidget()))
        QTest.keyClick(root.windowHandle(), key)

    def _type(self, root: QWidget) -> None:
        word, focus = self._chance.choice(_WORDS), root.focusWidget()
        self._log("type", repr(word), _name(focus))
        if isinstance(focus, QLineEdit):
            focus.selectAll()
        if focus is not None and focus.testAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled):
            QTest.keyClicks(focus, word)
        if self._chance.random() < 0.7 and shiboken6.isValid(root) and root.isVisible():
            self._key(root, _Key.Key_Return)

    def _mouse(self, root: QWidget) -> None:
        chance = self._chance
        found = (widget for kind in chance.choice(_TARGETS) for widget in root.findChildren(kind))
        widget = chance.choice([each for each in found if not each.visibleRegion().isEmpty()] or [root])
        area = widget.viewport() if isinstance(widget, QAbstractScrollArea) else widget
        point = QPoint(int(chance.random() * area.width()), int(chance.random() ** 2 * area.height()))
        handle, at = area.window().windowHandle(), area.mapTo(area.window(), point)
        on_screen, plain = area.mapToGlobal(point), _Modifier.NoModifier
        self._log(gesture := chance.choice(_GESTURES), _name(widget), point.x(), point.y())
        if gesture == "double":
            QTest.mouseDClick(handle, _LEFT, plain, at)
        elif gesture == "drag":
            end = at + QPoint(chance.randint(-150, 150), chance.randint(-40, 40))
            QTest.mousePress(handle, _LEFT, plain, at)
            if shiboken6.isValid(handle):
                QTest.mouseMove(handle, end)
            if shiboken6.isValid(handle):
                QTest.mouseRelease(handle, _LEFT, plain, end)
        elif gesture == "wheel":
            places = QPointF(point), QPointF(on_screen), QPoint(), QPoint(0, chance.choice([-360, 120]))
            state = Qt.MouseButton.NoButton, chance.choice([plain, _Modifier.ControlModifier])
            QApplication.sendEvent(area, QWheelEvent(*places, *state, Qt.ScrollPhase.NoScrollPhase, False))
        elif gesture == "menu":
            QApplication.sendEvent(area, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, on_screen))
        elif gesture == "hover":
            QTest.mouseMove(handle, at)
        else:
            QTest.mouseClick(handle, _LEFT, _HELD.get(gesture, plain), at)
