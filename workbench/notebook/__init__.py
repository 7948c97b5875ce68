"""The project file: entries, user fields, captures, experiments, search and bundles."""
