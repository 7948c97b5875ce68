"""The choice of a file of weights, which both dialogs have."""

from workbench.ui.shell.context import Context
from workbench.ui.widgets.path_edit import PathEdit

_FILTERS = "NumPy arrays (*.npy *.npz);;All files (*)"


def array_edit(context: Context, name: str, placeholder: str) -> PathEdit:
    edit = PathEdit(name, {"Choose…": lambda: context.dialogs.ask_open_path(name, _FILTERS)})
    edit.line.setPlaceholderText(placeholder)
    return edit
