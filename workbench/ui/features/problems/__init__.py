"""The Problems pane: pre-flight, live while editing."""
