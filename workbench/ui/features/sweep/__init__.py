"""The Sweep pane."""
