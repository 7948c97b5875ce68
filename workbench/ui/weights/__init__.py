"""The Weights pane."""
