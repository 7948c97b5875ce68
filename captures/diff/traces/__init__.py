"""How two traces, or two register states, differ."""
