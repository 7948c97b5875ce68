"""Views of hex dumps that hold no tasks, and of RegMonitor polls."""
