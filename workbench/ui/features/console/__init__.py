"""The Python console and the command palette: two ways to drive the window by typing."""
