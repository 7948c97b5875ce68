"""Writing programs."""
