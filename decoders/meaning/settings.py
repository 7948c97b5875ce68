"""A task's values by their built-in names, for the code that knows what those fields do."""

from decoders.fields.values import as_number
from decoders.meaning.registers import builtin_field, builtin_register
from decoders.tasks.chain import Task


class Settings:
    """Reads as the datapath is assumed to: a register that the task does not write counts as 0."""

    def __init__(self, task: Task, generation: str = "H13") -> None:
        self.task, self.generation = task, generation
        self._words, self._positions = task.words, task.layout.positions

    def __getitem__(self, name: str) -> int:
        """A field's raw number."""
        field = builtin_field(name, self.generation)
        position = self._positions.get(field.register_key)
        return 0 if position is None else self._words[position] >> field.lsb & field.max_value

    def size(self, name: str) -> int:
        """An address or a stride, in bytes."""
        return self[name] * (builtin_field(name, self.generation).unit or 1)

    def number(self, name: str) -> float:
        """A float field's value."""
        return float(as_number(builtin_field(name, self.generation), self[name]))

    def word(self, register: str, *, without: tuple[str, ...] = ()) -> int:
        """A whole register, less the bits of the fields that it names in `without`."""
        found = builtin_register(register, self.generation)
        ignored = sum(field.mask for field in found.fields if field.name in without)
        return (self.task.word(found.key) or 0) & ~ignored
