"""Writing programs: a new layer, and a new shape for an open one."""
