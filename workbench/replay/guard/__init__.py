"""What keeps a hang from costing more than it must, around any target that is not the model."""
