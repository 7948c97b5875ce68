"""Reads ARM64 binaries: disassembly that follows a trace, and fields recovered from accessors."""

from workbench.plugin_api import Registry


def register(api: Registry) -> None:
    api.require(1)
    api.add_command("disasm", "Disassemble a function of an ARM64 binary.", ".commands:disasm")
    api.add_command("recover", "Propose fields from an ARM64 binary's accessors.", ".commands:recover")
    api.add_pane(
        "arm64",
        "ARM64",
        "Disassemble the code behind a trace event, and recover fields from setters and getters",
        ".pane:Arm64Pane",
    )
