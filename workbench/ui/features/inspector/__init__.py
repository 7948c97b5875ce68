"""The pane that explains the selection."""
