"""A program's weights as arrays in logical order: reading them, showing them and writing them back."""
