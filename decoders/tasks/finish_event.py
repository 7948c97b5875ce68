"""The event by which an H13 chain says that it has finished.

The maintained Linux driver (ABI 1, joshuaswarren/omarchy-ane) waits for an event that names the last task by
its position. That the task raises it through these bits and its id is inferred: every Apple program that was
counted sets them so.
"""

from collections.abc import Iterator

from decoders.fields.field import Field
from decoders.tasks.chain import Chain
from decoders.tasks.layout import header_field

EVENT_BITS = 0x22
_EVENT_MASKS = ("LogEvents", "DebugLogEvents")


def finish_corrections(chain: Chain) -> dict[Field, int]:
    """The last task's fields that keep it from raising the event, each with the value that it needs."""
    return {field: value for field, value in _needed(chain) if chain[-1].value(field) != value}


def _needed(chain: Chain) -> Iterator[tuple[Field, int]]:
    if chain.generation.name != "H13" or not len(chain):
        return
    yield header_field("H13", "TID"), len(chain) - 1
    for name in _EVENT_MASKS:
        field = header_field("H13", name)
        yield field, (chain[-1].value(field) or 0) | EVENT_BITS
