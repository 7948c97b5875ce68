import pytest
from PySide6.QtCore import Qt

from plugins.arm64.binary import open_binary
from workbench.ui.shell.selection import Selection


@pytest.fixture
def pane(context):
    return context.panes["plugin.arm64"].present().widget


@pytest.fixture
def press(context, qtbot):
    def click(button, *answers):
        context.dialogs.answers += answers
        qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        context.jobs.wait()

    return click


@pytest.fixture
def enter(context, qtbot):
    def type_in(entry, text):
        entry.clear()
        qtbot.keyClicks(entry, text)
        qtbot.keyClick(entry, Qt.Key.Key_Return)
        context.jobs.wait()

    return type_in


def current(table, *columns):
    return [table.currentIndex().siblingAtColumn(column).data() for column in columns]


def test_it_follows_symbols_and_program_counters(
    pane, press, enter, window, context, open_file, driver, tmp_path
):
    press(pane.open_button, driver)
    (tmp_path / "ftrace.log").write_text(
        "rwmmio_write: tm_push+0x0/0x40 [ane] width=32 val=0x5 addr=0xffff800012324008\n"
    )
    context.reveal(Selection(open_file(tmp_path / "ftrace.log"), events=range(1)))
    window.settle()
    mark, address, instruction = current(pane.code, 0, 1, 3)
    assert (mark, instruction.split()[0]) == ("▶ access", "str")

    pc = 0xFFFF_FE00_0700_0000 + int(address, 16)
    (tmp_path / "m1n1.log").write_text(
        f"[cpu0] [{pc:#x}] MMIO: W.4   0x26bc24008 (ane[0], offset 0x1c24008) = 0x5\n"
    )
    context.reveal(Selection(open_file(tmp_path / "m1n1.log"), events=range(1)))
    window.settle()
    assert pane.pages.currentWidget().label.text().endswith("is the load address right?")
    enter(pane.base, "0xfffffe0007000000")
    assert current(pane.code, 0, 1, 3) == ["▶ access", hex(pc), instruction]


def test_branches_can_be_followed_and_the_binary_comes_back(pane, press, enter, window, make_window, driver):
    press(pane.open_button, driver)
    enter(pane.place, "tm_run")
    row = next(row for row, line in enumerate(pane.code.listing.lines) if line.comment == "tm_push")
    pane.code.go_to_row(row)
    pane.code.activated.emit(pane.code.currentIndex())
    window.settle()
    assert pane.banner.label.text() == "ane.ko: tm_push"
    press(pane.back_button)
    assert current(pane.code, 4) == ["tm_push"]
    window.close()
    again = make_window().context
    restored = again.panes["plugin.arm64"].present().widget
    again.jobs.wait()
    assert restored.binary.name == "ane.ko"


def test_recovered_fields_are_accepted(pane, press, enter, context, driver):
    fields = pane.fields
    press(pane.open_button, driver)
    press(fields.recover_button)
    enter(fields.filter, "bias")
    fields.table.go_to_row(1)
    context.jobs.wait()
    assert (current(fields.table, 0, 1, 2, 3), pane.code.listing.function.name) == (
        ["bias", "0x8", "8", "6"],
        "get_bias",
    )
    press(fields.field_button, "0x30")
    assert context.table.find("0x00030.bias").width == 6
    press(fields.field_button, "InDim")
    assert "would overlap" in context.dialogs.errors[0]


def test_raw_code_asks_for_its_load_address(pane, press, enter, driver, tmp_path):
    (tmp_path / "raw").write_bytes(open_binary(driver).code(0, 16))
    press(pane.open_button, tmp_path / "raw")
    assert "type its load address" in pane.pages.currentWidget().label.text()
    enter(pane.base, "0x4000")
    assert current(pane.code, 1) == ["0x4000"]
