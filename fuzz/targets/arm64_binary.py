"""ARM64 binaries. LIEF's reading of a container is another process's; what it reports is fuzzed as JSON."""

import json

import msgspec

from plugins.arm64.binary import Binary
from plugins.arm64.containers import BinaryLayout
from plugins.arm64.listing import list_code, mark_access
from plugins.arm64.raw import raw_layout
from plugins.arm64.recover import recover

_CODE = bytes.fromhex(
    "080840b9 28081e33 080800b9 c0035fd6"  # a setter
    "080840b9 00110253 c0035fd6"  # its getter
    "3f1c0071 88000054 08004039 28080033 08000039 c0035fd6"  # a setter with a range check
    "fd7bbfa9 f2ffff97 1f000071 e0079f1a fd7bc1a8 c0035fd6"  # a call, and a test of its result
)


def seeds() -> list[bytes]:
    layout = BinaryLayout(
        format="ELF",
        image_base=0,
        regions=[(0x1000, 0, len(_CODE))],
        functions=[(0x1000, 16, "_ZN2Td7SetModeEj", "Td<7u>::SetMode(unsigned int)"), (0x1010, 0, "", "")],
        relocations=[(0x1038, "elsewhere", None)],
    )
    return [_CODE, json.dumps(layout).encode()]


def check(data: bytes) -> None:
    try:
        layout = msgspec.json.decode(data, type=BinaryLayout)
    except (msgspec.MsgspecError, UnicodeDecodeError):
        binary = Binary("fuzz.bin", data[:512], raw_layout(data[:512]), 0x1000)
    else:
        if any(min(region) < 0 for region in layout["regions"]) or any(f[1] < 0 for f in layout["functions"]):
            return  # a container's numbers are unsigned
        binary = Binary("fuzz.ko", _CODE, layout)
    for accessor in recover(binary):
        accessor.cells()
    for function in binary.functions[:4]:
        mark_access(list_code(binary, function.address), "write", 4, exact=False)
        binary.locate(function.name)
