"""Two programs side by side with their ranked changes, and a matrix of many."""
