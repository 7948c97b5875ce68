"""From a task's bits to its meaning: what all generations share, and a small reader for each."""
