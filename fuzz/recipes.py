"""Reading a fuzzer's input as a series of choices, so that each input is a well-formed file."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

_Choice = TypeVar("_Choice")
_VALUES: tuple[Any, ...] = (
    *(None, True, 0, 1, -1, 4, 31, 33, 64, 0x4000, 1 << 48, 1 << 63, 1 << 64, 0.5),
    *(
        "",
        "x",
        "H14",
        "h13",
        "task",
        "mmio",
        "header",
        "physical",
        "0x8800",
        "header[1]",
        "a.b",
        "\0\r",
        "é" * 5000,
    ),
    *(
        "enum",
        "fp16",
        "hardware",
        "field",
        "device",
        "register",
        "note",
        "rejected",
        [],
        {},
        [[1, "on"]],
        [0],
    ),
)


class Recipe:
    """True while it has bytes left. After that, every choice is the first."""

    def __init__(self, data: bytes) -> None:
        self._left = list(reversed(data))

    def __bool__(self) -> bool:
        return bool(self._left)

    def number(self, end: int) -> int:
        return self._left.pop() % end if self._left else 0

    def choice(self, choices: Sequence[_Choice]) -> _Choice:
        return choices[self.number(len(choices))]


def altered_json(text: str, recipe: Recipe) -> str:
    """The document with a few values replaced, removed or doubled."""
    document = json.loads(text)
    for _ in range(1 + recipe.number(3)):
        parent = document
        while parent:
            key = recipe.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if isinstance(parent[key], dict | list) and parent[key] and recipe.number(8) < 7:
                parent = parent[key]
                continue
            action = recipe.number(8)
            if action == 0:
                del parent[key]
            elif action == 1 and isinstance(parent, list):
                parent.append(parent[key])
            else:
                parent[key] = json.loads(json.dumps(recipe.choice(_VALUES)))
            break
    return json.dumps(document)
