"""Editing a program: values, register writes and whole tasks, with undo."""
