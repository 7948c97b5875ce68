"""The listing of what a program computes."""
