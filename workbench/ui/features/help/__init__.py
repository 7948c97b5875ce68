"""The Help menu: samples, keys, and what this is."""
