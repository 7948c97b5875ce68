"""The C sources of the helper and the preload library, which are compiled where they run."""

from workbench.machines.native_program import NativeProgram

HELPER = NativeProgram("helper", __name__, ("ane_abi.h", "helper.c"))
PRELOAD = NativeProgram(
    "preload",
    __name__,
    ("ane_abi.h", "preload.h", "preload.c", "preload_virtual.c", "preload_record.c"),
    ("-shared", "-fPIC", "-fvisibility=hidden", "-pthread", "-ldl"),
)
