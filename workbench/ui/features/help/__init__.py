"""The Help menu: the manual, samples, keys, and what this is."""
