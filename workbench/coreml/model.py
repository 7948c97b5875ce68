"""The files of a model that go to the compiler. A model is untrusted: nothing outside it is ever read."""

import json
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from captures.coreml import ModelKind, model_kind, whole_model
from captures.text import clean_text
from decoders import limits
from decoders.errors import LimitError, WorkbenchError
from workbench.coreml.mil_reading import weight_files

MIL_FILE, ESPRESSO_FILE, MANIFEST_FILE = "model.mil", "model.espresso.net", "Manifest.json"

_COMPRESSED = b"pbze"  # starts some of Apple's own networks, which only Espresso can read


@dataclass(frozen=True)
class Model:
    """`files` are by their paths inside the model. A `.mlmodel` is one file, whose path is empty."""

    path: Path
    kind: ModelKind
    files: dict[str, Path | bytes]

    @property
    def name(self) -> str:
        return self.path.name


def read_model(path: str | Path) -> Model:
    """Raises WorkbenchError for what is no model, leads outside itself or is past a limit."""
    try:
        model = _read(whole_model(os.path.abspath(path)))
        size = sum(
            len(file) if isinstance(file, bytes) else file.stat().st_size for file in model.files.values()
        )
    except OSError as error:
        raise WorkbenchError(f"cannot read {error.filename or path}: {error.strerror}") from error
    if size > limits.MAX_MODEL_BYTES:
        raise LimitError(
            f"{path} has {size:,} bytes, past the limit of {limits.MAX_MODEL_BYTES:,} for a model"
        )
    return model


def _read(path: Path) -> Model:
    if not path.is_dir():
        _require_plain(path)
        path.open("rb").close()  # so that one that cannot be read is not called no model
    match kind := model_kind(path):
        case ModelKind.MIL if path.is_dir():
            return Model(path, kind, _mil_files(_inside(path, MIL_FILE), path))
        case ModelKind.MIL:
            return Model(path, kind, _mil_files(path, path.parent))
        case ModelKind.SPECIFICATION:
            return Model(path, kind, {"": path})
        case ModelKind.PACKAGE | ModelKind.COMPILED:
            return Model(path, kind, _folder_files(path))
    raise WorkbenchError(f"{path} is not a Core ML model: give a .mlpackage, .mlmodel, .mlmodelc or MIL text")


def _mil_files(path: Path, folder: Path) -> dict[str, Path | bytes]:
    """The text, made clean, and only the files that it names."""
    text = clean_text(_read_text_file(path), str(path))
    names = weight_files(text, str(path))
    _check_count(len(names), path)
    return {**{name: _inside(folder, name) for name in names}, MIL_FILE: text.encode()}


def _folder_files(folder: Path) -> dict[str, Path | bytes]:
    files = {name: _inside(folder, name) for name in _file_names(folder)}
    if MANIFEST_FILE in files:
        _check_json_paths(_read_text_file(files[MANIFEST_FILE]), "path", folder / MANIFEST_FILE)
    if ESPRESSO_FILE in files and not (network := _read_text_file(files[ESPRESSO_FILE])).startswith(
        _COMPRESSED
    ):
        _check_json_paths(network, "storage", folder / ESPRESSO_FILE)
    if MIL_FILE in files:
        for name in weight_files(
            _read_text_file(files[MIL_FILE]).decode(errors="replace"), f"{folder}/{MIL_FILE}"
        ):
            _inside(folder, name)
    return dict(files)


def _file_names(folder: Path) -> Iterator[str]:
    """Links are followed while they stay inside."""
    pending, count = [(PurePosixPath(), [folder.resolve()])], 0
    while pending:
        inner, parents = pending.pop()
        with os.scandir(parents[-1]) as entries:
            for entry in entries:
                _check_count(count := count + 1, folder)
                name = inner / entry.name
                if not (real := _resolved(folder, str(name))).is_dir():
                    yield str(name)
                elif real in parents:
                    raise WorkbenchError(f"{folder / name} is a symbolic link to a folder that holds it")
                else:
                    pending.append((name, [*parents, real]))


def _resolved(folder: Path, name: str) -> Path:
    real = Path(os.path.realpath(folder / name))
    if not real.is_relative_to(folder.resolve()):
        raise WorkbenchError(
            f"{folder / name} leads outside the model through a symbolic link, to {real}. "
            "If you trust it, compile a copy made with `cp -RL`"
        )
    return real


def _inside(folder: Path, name: str) -> Path:
    _require_plain(real := _resolved(folder, name))
    return real


def _require_plain(path: Path) -> None:
    if not stat.S_ISREG(path.stat().st_mode):
        raise WorkbenchError(f"{path} is not a plain file, as each file of a model must be")


def _check_count(count: int, model: Path) -> None:
    if count > limits.MAX_MODEL_FILES:
        raise LimitError(f"{model} has more than {limits.MAX_MODEL_FILES:,} files, the limit for a model")


def _read_text_file(path: Path) -> bytes:
    if path.stat().st_size > limits.MAX_MIL_BYTES:
        raise LimitError(f"{path} has more than {limits.MAX_MIL_BYTES:,} bytes, the limit for a model's text")
    return path.read_bytes()


def _check_json_paths(data: bytes, path_key: str, name: Path) -> None:
    """Apple's libraries open the paths that a package's manifest and an Espresso network give."""

    def check(pairs: list[tuple[str, object]]) -> None:
        for path in (value for key, value in pairs if key == path_key and isinstance(value, str)):
            if path.startswith("/") or ".." in path.split("/"):
                raise WorkbenchError(f"{name}: the path {path!r} leads outside the model")

    try:
        json.loads(data, object_pairs_hook=check)
    except (ValueError, RecursionError) as error:
        raise WorkbenchError(f"{name} is not valid JSON: {error}") from None
