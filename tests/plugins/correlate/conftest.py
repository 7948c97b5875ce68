from tests.workbench.ui.conftest import context, make_window, open_file, window  # noqa: F401
