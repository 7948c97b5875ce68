"""The little that is read from MIL text: the files that it names, and what it declares.

Apple's compiler is the judge of the rest, so text that makes no sense here is passed over.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from decoders.errors import WorkbenchError

_MODEL_FOLDER = "@model_path/"
_SCALAR = r"(?:\w++|tensor\s*+<\s*+\w++\s*+,\s*+\[\s*+\]\s*+>)\s*+"  # `string`, or `tensor<string, []>`
_OFFSET = rf"offset\s*+=\s*+{_SCALAR}\(\s*+\w++\s*+\)"
_BLOB = re.compile(
    rf'BLOBFILE\s*+\(\s*+(?:{_OFFSET}\s*+,\s*+)?path\s*+=\s*+{_SCALAR}\(\s*+"(?P<path>[^"\\\n\0]{{1,1024}})"'
    rf"\s*+\)\s*+(?:,\s*+{_OFFSET}\s*+)?\)"
)
_DECLARATION = re.compile(
    r"tensor<\s*+(?P<type>\w++)\s*+,\s*+\[(?P<shape>[^\[\]]{0,256}+)\]\s*+>\s*+(?P<name>\w{1,256}+)"
    r"(?:\s*+=\s*+(?P<operation>\w++)\((?P<rest>[^;]{0,4096}+))?"
)


@dataclass(frozen=True)
class Declaration:
    """A named tensor. An input has no operation, and a size that is not a number is None."""

    name: str
    element_type: str
    shape: tuple[int | None, ...]
    operation: str
    rest: str  # the start of its arguments and attributes

    def argument(self, parameter: str) -> str | None:
        match = re.search(rf"\b{parameter}\s*+=\s*+(\w+)", self.rest)
        return match[1] if match else None


def declarations(text: str) -> Iterator[Declaration]:
    for match in _DECLARATION.finditer(text):
        sizes = [size.strip() for size in match["shape"].split(",") if size.strip()]
        shape = tuple(int(size) if size.isdecimal() else None for size in sizes)
        yield Declaration(match["name"], match["type"], shape, match["operation"] or "", match["rest"] or "")


def weight_files(text: str, name: str) -> list[str]:
    """The paths that its constants are read from, relative to the model's folder.

    The compiler opens whatever the text names, so one that may lead elsewhere is refused.
    """

    def refusal(at: int, message: str) -> WorkbenchError:
        line = text.count("\n", 0, at) + 1
        return WorkbenchError(f"{name}, line {line}: {message}")

    paths: dict[str, None] = {}
    for mention in re.finditer(r"\bBLOBFILE\b", text):
        if not (blob := _BLOB.match(text, mention.start())):
            raise refusal(
                mention.start(),
                'write BLOBFILE(path = string("@model_path/FILE"), offset = uint64(N)), with no backslash',
            )
        path = PurePosixPath(blob["path"].removeprefix(_MODEL_FOLDER))
        if not blob["path"].startswith(_MODEL_FOLDER) or path.is_absolute() or ".." in path.parts:
            raise refusal(
                mention.start(),
                f"the weights {blob['path']!r} may lie outside the model's folder: "
                f"their path must start with {_MODEL_FOLDER} and stay inside it",
            )
        paths[str(path)] = None
    return list(paths)
