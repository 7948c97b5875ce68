"""What a task does, read once from its registers for everything that needs to know."""
