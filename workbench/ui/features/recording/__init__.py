"""A recording in the window: its submits, and their buffers before and after."""
