"""The user's own fields."""
