"""The window's frame, which features fill. Start reading at `context`."""
