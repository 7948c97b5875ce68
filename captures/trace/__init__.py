"""Register traces: reading logs into columns, naming their registers, and asking questions of them."""

from captures.trace.events import Event, Trace

__all__ = ["Event", "Trace"]
