"""Parts of a program that run on their own: a chain that is cut short, and tasks that are extracted."""
