"""Getting captures in: the Open dialog, recent files, dropping and pasting."""
