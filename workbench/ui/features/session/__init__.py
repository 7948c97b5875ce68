"""The project that the window works in, and the open captures and edits that it keeps."""
