"""Taking findings out of a project, and bringing other people's in."""
