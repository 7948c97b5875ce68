"""Other machines, and this one: reaching them, compiling our C there and talking to it."""
