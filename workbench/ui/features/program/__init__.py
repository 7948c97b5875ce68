"""The view of a program: its tasks, their fields and its bytes."""
