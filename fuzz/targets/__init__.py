"""One module a parser. `seeds()` gives valid inputs; `check(data)` may raise WorkbenchError and no other."""

import contextlib
import importlib
import pkgutil
from types import ModuleType

NAMES = [module.name for module in pkgutil.iter_modules(__path__)]


def load(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")


def survive(target: ModuleType, data: bytes) -> None:
    """Give a parser one input. The only outcomes allowed are a result and a clear error."""
    from decoders.errors import WorkbenchError

    with contextlib.suppress(WorkbenchError):
        target.check(data)
