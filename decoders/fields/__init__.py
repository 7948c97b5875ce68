"""The field table: where each register field is, what it means, and the evidence for that."""
