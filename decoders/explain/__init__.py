"""What a program computes: a formula for each task, and the layers that its tasks make up."""
