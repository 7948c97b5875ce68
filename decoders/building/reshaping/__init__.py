"""Giving an existing program a new input shape: it is lifted to a plan, resized, and placed again."""
