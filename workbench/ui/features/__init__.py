"""Each module here has `install(context)`, and is found by `workbench.ui.window`."""
