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
MAX_BISECTION_CASES = 2_000
MAX_BISECTED_CHANGES = 100_000

MAX_COMPARED_WORDS = 1 << 26
"""Tasks times distinct registers, on one side of a comparison."""

MAX_TRACE_CACHE_BYTES = 4 << 30
"""All the imported logs in the cache together. Those used longest ago go first."""

MAX_NOTE_CHARACTERS = 1 << 20

MAX_STORED_BYTES = 64 << 20
"""A larger capture is referenced by the project, not copied into it."""

MAX_KEPT_ARRAY_BYTES = 256 << 20
"""An experiment's inputs, or its outputs. Larger ones are not kept."""

MAX_BUNDLE_INDEX_BYTES = 512 << 20
"""A bundle's list of entries, expanded."""

MAX_BUNDLE_BYTES = 32 << 30
"""All that a bundle expands to."""

MAX_DEVICES = 200
"""Instances of devices in a project. Each is a block of a trace, and a block's number is one byte."""

MAX_DEVICE_NAMES = 250_000
"""The registers and fields of all their maps, with each array and instance counted out."""

MAX_MAP_FILE_BYTES = 16 << 20
"""A file that `field import` reads."""

MAX_FOLDER_FILES = 500_000
"""Files in a text export."""

MAX_MODEL_BYTES = 8 << 30
"""All the files of a Core ML model, the program that is compiled from it, or all the weights of a family."""

MAX_MODEL_FILES = 10_000
MAX_MIL_BYTES = 256 << 20
MAX_VARIANTS = 4096
