"""C sources that are compiled on the machine where they run."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files


@dataclass(frozen=True)
class NativeProgram:
    """`files` are data of the Python package that `package` names."""

    name: str
    package: str
    files: tuple[str, ...]
    flags: tuple[str, ...] = ()

    @cached_property
    def sources(self) -> dict[str, str]:
        return {name: (files(self.package) / name).read_text("ascii") for name in self.files}

    @property
    def arguments(self) -> tuple[str, ...]:
        """For the compiler, in the folder of the sources."""
        return ("-std=gnu11", "-O2", *(name for name in self.files if name.endswith(".c")), *self.flags)

    @cached_property
    def cache_name(self) -> str:
        """Changes whenever the result would."""
        return f"{self.name}-{hashlib.sha256(repr((self.sources, self.arguments)).encode()).hexdigest()[:16]}"
