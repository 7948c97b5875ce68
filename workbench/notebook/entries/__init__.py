"""Notes, bookmarks, hypotheses and experiments, and the places that they are about."""
