"""ANE Workbench."""
