"""The tables of the project file. docs/formats.md describes them; a migration changes them."""

from sqlalchemy import ForeignKey, Index, LargeBinary, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    type_annotation_map = {str: Text, bytes: LargeBinary}  # noqa: RUF012


class EntryRow(Base):
    """The sum of an entry's revisions, with columns to look it up by."""

    __tablename__ = "entries"
    __table_args__ = (
        Index("entries_by_kind", "kind", "status"),
        Index("entries_by_origin", "origin"),
        Index("entries_by_capture", "capture"),
        Index("entries_by_address", "address"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    uid: Mapped[str] = mapped_column(unique=True)
    origin: Mapped[str]
    kind: Mapped[str]
    status: Mapped[str]
    deleted: Mapped[bool]
    text: Mapped[str]
    tags: Mapped[str]  # each with a space on both sides
    detail: Mapped[str]  # JSON: the rest of the content
    author: Mapped[str]
    created: Mapped[str]
    modified: Mapped[str]
    generation: Mapped[str]
    capture: Mapped[str]
    address: Mapped[int | None]  # of the register or field that it is on
    place: Mapped[str]
    search_text: Mapped[str]


class RevisionRow(Base):
    __tablename__ = "revisions"
    __table_args__ = (Index("revisions_by_entry", "entry_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    entry_id: Mapped[int] = mapped_column(ForeignKey("entries.id"))
    time: Mapped[str]
    author: Mapped[str]
    reason: Mapped[str]
    changes: Mapped[str]  # JSON


class CaptureRow(Base):
    """A capture's bytes are the blob with its hash. Without that blob, it is only referenced."""

    __tablename__ = "captures"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    size: Mapped[int]
    kind: Mapped[str]
    generation: Mapped[str]
    compiler: Mapped[str]
    synthetic: Mapped[bool]
    added: Mapped[str]


class LocationRow(Base):
    """A file of this machine that held a capture when it had this time of change."""

    __tablename__ = "locations"

    sha256: Mapped[str] = mapped_column(ForeignKey("captures.sha256"), primary_key=True)
    path: Mapped[bytes] = mapped_column(primary_key=True)
    mtime_ns: Mapped[int]


class BlobRow(Base):
    """Written after the last of its chunks, so a blob that is listed here is whole."""

    __tablename__ = "blobs"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int]


class ChunkRow(Base):
    __tablename__ = "chunks"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]  # zlib


class TargetRow(Base):
    __tablename__ = "targets"

    name: Mapped[str] = mapped_column(primary_key=True)
    spec: Mapped[str]
    helper: Mapped[str]


class OpenCaptureRow(Base):
    __tablename__ = "open_captures"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    sha256: Mapped[str] = mapped_column(ForeignKey("captures.sha256"))
    name: Mapped[str]
    options: Mapped[str]  # JSON
    patches: Mapped[str]  # JSON
