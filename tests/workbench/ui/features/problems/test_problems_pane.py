import pytest
from PySide6.QtCore import Qt

from decoders.assignments import assignment


@pytest.mark.parametrize(("name", "value", "address"), [("Din", "0", 0x4), ("TileDMADst.Fmt", "0", 0x17818)])
def test_a_hang_appears_while_editing_and_a_click_goes_to_it(
    qtbot, window, open_file, samples, name, value, address
):
    context, document = window.context, open_file(samples / "chain.hwx")
    dock = context.panes["problems"]
    pane = dock.present()
    assert "No problems in chain.hwx" in pane.placeholder.label.text()
    document.apply(assignment(document.program, 3, name, value))
    window.settle()
    assert dock.windowTitle() == "Problems (1)"
    assert window.statusBar().currentMessage().startswith("Hang: task 3")
    assert [pane.model.index(0, column).data() for column in range(2)] == ["hang", "3"]
    qtbot.mouseClick(
        pane.table.viewport(),
        Qt.MouseButton.LeftButton,
        pos=pane.table.visualRect(pane.model.index(0, 2)).center(),
    )
    assert (context.selection.current.task, context.selection.current.register.address) == (3, address)
    document.undo()
    window.settle()
    assert dock.windowTitle() == "Problems"


def test_undo_takes_the_warning_out_of_the_status_bar(window, open_file, samples):
    document = open_file(samples / "add.hwx")
    document.apply(assignment(document.program, 0, "Din", "0"))
    window.settle()
    document.undo()
    window.settle()
    assert "Hang" not in window.statusBar().currentMessage()
