"""Running programs: pre-flight, jobs, targets and the software model."""
