"""A task of H14 or later, read by H13's field names, so that what knows H13's fields can read it too."""

import re
from functools import cache

from decoders.fields.aliases import common_name, common_number, field_by_common_name
from decoders.fields.field import Field
from decoders.fields.values import parse_value
from decoders.meaning.settings import Settings, builtin_field

# Compilers leave out a register that holds its default. These are the defaults that published tasks imply,
# by common name, or by their own where only some generations have the register. The rest are taken as 0.
_DEFAULTS = (
    (r"Common\.(In|Out)Width\.", "256"),
    (r"Common\.(InDepth|OutDepth|GroupConvCfg\.NumGroups)", "1"),
    (r"Common\.ConvCfg(3d)?\.[KSO][whdxyz]$", "1"),
    (r"Common\.ChCfg\.|NE\.KernelCfg\.KernelFmt", "2"),  # fp16
    (r"PE\.(BiasScale\.Scale|PreScale\.SrcScale|FinalScale\.)|NE\.PostScale\.PostScale", "1"),
)


@cache
def presumed_default(field: Field) -> int:
    """The raw value that a task is taken to mean when it does not write a field. On H13 that is always 0."""
    field = field.original or field
    names = () if field.generation == "H13" else (common_name(field), field.full_name)
    defaults = (value for pattern, value in _DEFAULTS for name in names if re.match(pattern, name))
    return next((parse_value(field, value) for value in defaults), 0)


class LaterSettings(Settings):
    """A field that the generation lacks reads as 0."""

    def __getitem__(self, name: str) -> int:
        return int(self.number(name))

    def size(self, name: str) -> int:
        return self[name]

    def number(self, name: str) -> float:
        field = self._twin(name)
        if field is None:
            return 0
        raw = self.task.value(field)
        return common_number(field, presumed_default(field) if raw is None else raw)

    def slot(self, base_name: str) -> int | None:
        """The slot that a base address is written relative to."""
        field = self._twin(base_name)
        return self.task.layout.slots.get(field.address) if field else None

    def _twin(self, name: str) -> Field | None:
        return field_by_common_name(builtin_field(name).full_name, self.generation)
