"""Core ML: MIL text and its weights, and Apple's compiler on a Mac."""
