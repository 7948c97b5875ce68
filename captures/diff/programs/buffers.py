"""Which buffer on the left is which on the right: by tensor name where both have one, else by role."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from captures.diff.programs.changes import Change, Group
from captures.diff.programs.pairing import Pairing
from captures.diff.programs.parts import NOT_WRITTEN, STREAM_SLOTS, Numbers, Side
from decoders.meaning.liveness import Significance, role_of
from decoders.meaning.registers import builtin_field
from decoders.meaning.streams import FIRST_TENSOR_SLOT, format_shape
from decoders.meaning.tensors import Tensor
from decoders.program import Program

SLOT_NUMBERS = 64  # what the widest slot field can hold
_NO_COUNTERPART = SLOT_NUMBERS


class Buffers:
    """`slots` gives the right side's slot for each of the left's that has a counterpart there."""

    def __init__(self, left: Program, right: Program) -> None:
        self.left, self.right = left, right
        named = {_name(tensor): tensor.slot for tensor in right.tensors if _is_named(tensor)}
        self.slots: dict[int, int] = {}
        for tensor in left.tensors:
            if _name(tensor) in named:
                self._join(tensor.slot, named[_name(tensor)])

    def match_by_role(self, left: Side, right: Side, pairing: Pairing) -> None:
        """Join the remaining tensors that paired tasks use for the same stream, most used first."""
        votes: Counter[tuple[int, int]] = Counter()
        for stream in STREAM_SLOTS:
            a, b = left.live_column(stream)[pairing.left], right.live_column(stream)[pairing.right]
            both = (a >= FIRST_TENSOR_SLOT) & (b >= FIRST_TENSOR_SLOT)
            counts = np.bincount(a[both] * SLOT_NUMBERS + b[both])
            votes.update({divmod(int(code), SLOT_NUMBERS): int(counts[code]) for code in counts.nonzero()[0]})
        tensors = [{tensor.slot for tensor in program.tensors} for program in (self.left, self.right)]
        for pair in sorted(votes, key=lambda pair: (-votes[pair], pair[0] != pair[1], pair)):
            if pair[0] in tensors[0] and pair[1] in tensors[1]:
                self._join(*pair)

    def translate(self, slots: Numbers) -> Numbers:
        """Left slots as the right side numbers them. One whose number is another buffer's equals none."""
        table = np.append(np.arange(SLOT_NUMBERS), NOT_WRITTEN)  # so that NOT_WRITTEN indexes itself
        table[[slot for slot in self.slots.values() if slot < SLOT_NUMBERS]] = _NO_COUNTERPART
        for left, right in self.slots.items():
            if left < SLOT_NUMBERS:
                table[left] = right
        return table[slots]

    def order_groups(self) -> list[Group]:
        """A changed slot order, as one change."""
        moves = [(a, b) for a, b in self.tensor_pairs() if a and b and a.slot != b.slot]
        return [Group.of([self._slot_order(moves)], -1)] if moves else []

    def tensor_groups(self, *, tasks_differ: bool) -> Iterator[Group]:
        """A nameless tensor's shape follows from the tasks, so it is not told a second time."""
        rank = role_of(builtin_field("Common.InDim.Win")).rank - 0.5  # a shape is the cause of its dimensions
        for a, b in self.tensor_pairs():
            declared = all(_is_named(tensor) for tensor in (a, b) if tensor)
            if declared or (self.left.kind == self.right.kind and not tasks_differ):
                yield from (Group.of([change], rank) for change in _tensor_changes(a, b))

    def _join(self, left: int, right: int) -> None:
        if left not in self.slots and right not in self.slots.values():
            self.slots[left] = right

    def tensor_pairs(self) -> Iterator[tuple[Tensor | None, Tensor | None]]:
        """Every tensor, beside its counterpart if it has one."""
        waiting = list(self.right.tensors)
        for tensor in self.left.tensors:
            (slot,) = (
                self.translate(np.array([tensor.slot])) if tensor.slot < SLOT_NUMBERS else (tensor.slot,)
            )
            there = [other for other in waiting if other.slot == self.slots.get(tensor.slot, slot)]
            other = min(there, key=lambda other: other.direction != tensor.direction, default=None)
            if other is not None:
                waiting.remove(other)
            yield tensor, other
        yield from ((None, tensor) for tensor in waiting)

    def _slot_order(self, moves: list[tuple[Tensor, Tensor]]) -> Change:
        moves = sorted(moves, key=lambda pair: pair[0].direction != "output")
        (first, moved), *others = moves
        rest = ", ".join(f"{_given_name(a, b) or a.direction} {a.slot} → {b.slot}" for a, b in others[:4])
        rest += f" and {len(others) - 4} more" if len(others) > 4 else ""
        remark = ""
        if _outputs_first(self.left) != _outputs_first(self.right) and self.left.generation == "H13":
            other = self.right if _outputs_first(self.left) else self.left
            remark = f"libane expects outputs first: {other.name} needs `anewb convert` to renumber its slots"
        name, given = _label(first, moved), _given_name(first, moved)
        subject = f"{first.direction} {given}" if given else f"an {first.direction}"
        return Change(
            "tensor",
            Significance.LAYOUT,
            f"{name}.slot",
            first.slot,
            moved.slot,
            ", ".join(f"{_given_name(a, b) or a.direction} {a.slot}" for a, b in moves),
            ", ".join(f"{_given_name(a, b) or a.direction} {b.slot}" for a, b in moves),
            remark=remark if self.left.generation == self.right.generation else "",
            sentence=f"{subject} moves from slot {first.slot} to {moved.slot}"
            + (f" ({rest})" if rest else ""),
            details={"slots": [{"name": _label(a, b), "left": a.slot, "right": b.slot} for a, b in moves]},
        )


def _tensor_changes(a: Tensor | None, b: Tensor | None) -> Iterator[Change]:
    if a is None or b is None:
        tensor, side = (a, "left") if a else (b, "right")
        assert tensor is not None
        left_text, right_text = (f"{t.direction} {format_shape(t.shape)}" if t else "absent" for t in (a, b))
        shapes = a and a.shape, b and b.shape
        sentence = f"{tensor.direction} {tensor.name} is on the {side} only"
        yield Change(
            "tensor", Significance.BEHAVIOUR, tensor.name, *shapes, left_text, right_text, sentence=sentence
        )
        return
    aspects = [
        ("direction", Significance.BEHAVIOUR, a.direction, b.direction),
        ("shape", Significance.BEHAVIOUR, a.shape, b.shape),
        ("type", Significance.BEHAVIOUR, a.dtype, b.dtype),
    ]
    if a.shape == b.shape:
        aspects.append(("strides", Significance.LAYOUT, a.strides, b.strides))
    if _is_named(a) and _is_named(b):
        aspects.append(("name", Significance.IDLE, _name(a), _name(b)))
    for aspect, significance, left, right in aspects:
        if left != right:
            joiner = "x" if aspect == "shape" else ", "
            left_text, right_text = (
                x if isinstance(x, str) else joiner.join(map(str, x)) for x in (left, right)
            )
            yield Change(
                "tensor", significance, f"{_label(a, b)}.{aspect}", left, right, left_text, right_text
            )


def _name(tensor: Tensor) -> str:
    """Compiler 4 adds `@output` to the names that later ones leave plain."""
    return tensor.name.removesuffix("@output")


def _is_named(tensor: Tensor) -> bool:
    return not re.fullmatch(r"slot\d+", _name(tensor))


def _given_name(*tensors: Tensor) -> str:
    return next((_name(tensor) for tensor in tensors if _is_named(tensor)), "")


def _label(left: Tensor, right: Tensor) -> str:
    return _given_name(left, right) or _name(left)


def _outputs_first(program: Program) -> bool:
    directions = [tensor.direction for tensor in sorted(program.tensors, key=lambda tensor: tensor.slot)]
    return directions == sorted(directions, reverse=True)
