"""What was recorded, and how two recordings differ."""
