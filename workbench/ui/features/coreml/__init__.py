"""Core ML in the window: compiling a model, varying a layer, and where a program came from."""
