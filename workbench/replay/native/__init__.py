"""The C sources of the helper and the preload library, which are compiled where they run."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files


@dataclass(frozen=True)
class NativeProgram:
    name: str
    files: tuple[str, ...]
    flags: tuple[str, ...] = ()

    @cached_property
    def sources(self) -> dict[str, str]:
        return {name: (files(__name__) / name).read_text("ascii") for name in self.files}

    @property
    def arguments(self) -> tuple[str, ...]:
        """For the compiler, in the folder of the sources."""
        return ("-std=gnu11", "-O2", *(name for name in self.files if name.endswith(".c")), *self.flags)

    @cached_property
    def cache_name(self) -> str:
        """Changes whenever the result would."""
        return f"{self.name}-{hashlib.sha256(repr((self.sources, self.arguments)).encode()).hexdigest()[:16]}"


HELPER = NativeProgram("helper", ("ane_abi.h", "helper.c"))
PRELOAD = NativeProgram(
    "preload",
    ("ane_abi.h", "preload.h", "preload.c", "preload_virtual.c", "preload_record.c"),
    ("-shared", "-fPIC", "-fvisibility=hidden", "-pthread", "-ldl"),
)
