"""The size limits that docs/limits.md states. Past one, input is refused at once, naming the limit."""

MAX_TASKS = 65_535
"""Tasks in a chain: the width of the hardware's task counter."""

MAX_LOAD_COMMANDS = 65_535
MAX_EVENTS = 100_000_000
MAX_LINE_BYTES = 1 << 20

MAX_DECOMPRESSED_BYTES = 32 << 30
"""What a compressed log may expand to. Logs are streamed, so this bounds time and disk, not memory."""

MAX_IN_MEMORY_BYTES = 1 << 30
"""What a compressed or piped program may expand to, since it cannot be mapped."""

MAX_DUMP_BYTES = 256 << 20
"""What a hex dump may expand to through repeat markers and gaps."""

MAX_TENSOR_BYTES = 1 << 30
"""One buffer, or one tensor that a task reads or writes, in a replay."""

MAX_JOB_BYTES = 3584 << 20
"""All the buffers of a replay together: the M1's device address space."""

MAX_DATAFLOW_EDGES = 2_000_000
MAX_SWEEP_CASES = 65_536
