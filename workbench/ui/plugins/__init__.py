"""The window's side of plugins, with the Python console and the command palette."""
