"""The window: the only package that imports Qt. Start reading at `shell.context`."""
