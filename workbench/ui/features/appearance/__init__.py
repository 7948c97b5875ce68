"""The theme and the layout."""
