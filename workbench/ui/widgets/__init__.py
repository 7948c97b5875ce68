"""Widgets that several features share. None of them knows the context."""
