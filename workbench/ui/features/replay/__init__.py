"""The Replay pane, and the state that other features share with it."""
