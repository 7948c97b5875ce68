"""What the project's cells may hold, and making values fit them."""

import re
from dataclasses import fields, is_dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta

Digest = Annotated[str, Meta(pattern=r"^([0-9a-f]{64})?\Z")]
Count = Annotated[int, Meta(ge=0, le=1 << 62)]
GenerationName = Annotated[str, Meta(pattern=r"^(H[0-9]{2})?\Z")]
Line = Annotated[str, Meta(max_length=4096)]
Time = Annotated[datetime, Meta(tz=True)]

_LINE_END = re.compile("\r\n?")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """Text with LF line ends, and U+FFFD for what SQLite cannot hold: NUL and undecodable bytes."""
    return _UNSTORABLE.sub("\ufffd", _LINE_END.sub("\n", text))


def now() -> datetime:
    """To the microsecond, because a text export has nothing else to keep entries in order by."""
    return datetime.now(UTC)


def to_json(value: object) -> Any:
    """Plain lists and dictionaries, exactly as they come back from storage.

    Dataclasses are walked here because msgspec leaves out the defaults of those that it decoded itself.
    """
    if isinstance(value, str):
        return storable(str(value))
    if isinstance(value, dict):
        return {to_json(key): to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if is_dataclass(value):
        return {part.name: to_json(getattr(value, part.name)) for part in fields(value)}
    return msgspec.to_builtins(value)
