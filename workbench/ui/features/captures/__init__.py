"""The pane that lists the open captures, and the selected program's tensors."""
