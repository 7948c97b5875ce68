"""Plugins' panes, and a notice for each plugin that fails."""
