"""Telling a Core ML model from a capture. A model holds no task descriptors until it is compiled."""

import os
import re
import shlex
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from captures.text import SNIFF_BYTES, find_encoding
from decoders.errors import WorkbenchError

_MIL_START = re.compile(r"\ufeff?(?>(?:\s|//[^\n]*\n)*)program\s*\(\s*\d+\.\d+\s*\)")
# A protocol buffer: the specification's version, then the start of the model's description.
_SPECIFICATION_START = re.compile(rb"\x08[\x01-\x1f]\x12[\x80-\xff]{0,3}[\x01-\x7f][\x0a\x52\x6a\xa2]")


class ModelKind(StrEnum):
    """Each value is the usual suffix."""

    PACKAGE = ".mlpackage"
    SPECIFICATION = ".mlmodel"
    COMPILED = ".mlmodelc"
    MIL = ".mil"


_PACKAGE_DATA = "Data/com.apple.CoreML"
_FOLDER_MARKS = {
    "coremldata.bin": ModelKind.COMPILED,
    "model.espresso.net": ModelKind.COMPILED,
    "model.mil": ModelKind.MIL,
    _PACKAGE_DATA: ModelKind.PACKAGE,
}


class NotCompiled(WorkbenchError):
    """A Core ML model was given where a capture is needed."""

    def __init__(self, path: str | Path | None, kind: ModelKind) -> None:
        """`path` is None for what was piped or pasted."""
        what = "MIL text" if kind is ModelKind.MIL else kind.value
        typed = shlex.quote(str(path or "FILE"))
        super().__init__(
            f"{path or 'the input'} is a Core ML model ({what}), which holds no task descriptors until "
            f"Apple's compiler makes them: run `anewb compile {typed} -o model.hwx`"
        )


def whole_model(path: str | Path) -> Path:
    """The folder of a model, given the file in it that a file chooser offers. Any other path is as it is."""
    path = Path(path)
    if path.parts[-3:] == (*_PACKAGE_DATA.split("/"), "model.mlmodel"):
        return path.parents[2]
    is_manifest = path.name == "Manifest.json" and os.path.isdir(path.parent / _PACKAGE_DATA)
    return path.parent if is_manifest or _FOLDER_MARKS.get(path.name) is ModelKind.COMPILED else path


def model_kind(path: str | Path) -> ModelKind | None:
    """None for anything but a model. A pipe is left unread."""
    if os.path.isdir(path := whole_model(path)):
        marked = (kind for mark, kind in _FOLDER_MARKS.items() if os.path.lexists(os.path.join(path, mark)))
        return next(marked, None) or _kind_by_name(path, ModelKind.PACKAGE, ModelKind.COMPILED)
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as stream:
            return file_kind(stream.read(SNIFF_BYTES), path)
    return None


def file_kind(head: bytes, name: str | Path) -> ModelKind | None:
    """By a file's first bytes; failing that by its name, so that a damaged model is still called one."""
    if _SPECIFICATION_START.match(head):
        return ModelKind.SPECIFICATION
    if (encoding := find_encoding(head[:4096])) and _MIL_START.match(head.decode(encoding, "replace")):
        return ModelKind.MIL
    return _kind_by_name(name, ModelKind.SPECIFICATION, ModelKind.MIL)


def refuse_model(path: str | Path) -> None:
    if kind := model_kind(path):
        raise NotCompiled(path, kind)


def _kind_by_name(name: str | Path, *kinds: ModelKind) -> ModelKind | None:
    return next((kind for kind in kinds if Path(name).suffix.lower() == kind), None)
