"""Stopping a chain at a task, and saving tasks as a program of their own."""
