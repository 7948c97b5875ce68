import pytest

from tests.workbench.ui.conftest import click_cell


@pytest.fixture
def view_of(window, open_file, samples):
    """Opens a sample by its name, or any path, and returns its tab."""
    window.context.keeps_session = False  # making a project file would be most of each test's time

    def open_view(name):
        open_file(samples / name)
        window.settle()
        return window.context.tabs.currentWidget()

    return open_view


@pytest.fixture
def inspector(context):
    return context.panes["inspector"].content()


@pytest.fixture
def click_field(context):
    """Clicks a field's row in the tab in front, and returns the field."""

    def click_row(name):
        field, tree = context.table.find(name), context.tabs.currentWidget().fields.tree
        rows = ((b, n, row) for b, (_, block) in enumerate(tree.fields.blocks) for n, row in enumerate(block))
        block, number = next((b, n) for b, n, row in rows if row.field == field)
        click_cell(tree, tree.fields.index(number, 0, tree.fields.index(block, 0)))
        return field

    return click_row
