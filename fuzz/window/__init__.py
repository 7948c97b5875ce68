"""A seeded monkey that works the real window by its actions, clicks and keys: `python -m fuzz.window`."""
