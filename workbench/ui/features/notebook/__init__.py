"""The notebook in the window: entries, search, user fields, the register reference and coverage."""
