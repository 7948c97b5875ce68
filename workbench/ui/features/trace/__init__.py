"""The browser of register traces."""
