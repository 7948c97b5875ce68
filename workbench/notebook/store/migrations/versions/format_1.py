"""Format 1. A revision's name is its format number."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "entries",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("uid", sa.Text, nullable=False, unique=True),
        *_texts("origin", "kind", "status"),
        sa.Column("deleted", sa.Boolean, nullable=False),
        *_texts("text", "tags", "detail", "author", "created", "modified", "generation", "capture"),
        sa.Column("address", sa.Integer),
        *_texts("place", "search_text"),
    )
    op.create_index("entries_by_kind", "entries", ["kind", "status"])
    op.create_index("entries_by_origin", "entries", ["origin"])
    op.create_index("entries_by_capture", "entries", ["capture"])
    op.create_index("entries_by_address", "entries", ["address"])
    op.execute(
        "CREATE VIRTUAL TABLE entries_fts USING fts5(search_text, content='entries', content_rowid='id',"
        " tokenize='trigram case_sensitive 1', columnsize=0)"
    )
    op.create_table(
        "revisions",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("entry_id", sa.Integer, sa.ForeignKey("entries.id"), nullable=False),
        *_texts("time", "author", "reason", "changes"),
    )
    op.create_index("revisions_by_entry", "revisions", ["entry_id"])
    op.create_table(
        "captures",
        sa.Column("sha256", sa.Text, primary_key=True),
        sa.Column("size", sa.Integer, nullable=False),
        *_texts("name", "kind", "generation", "compiler", "added"),
        sa.Column("synthetic", sa.Boolean, nullable=False),
    )
    op.create_table(
        "locations",
        sa.Column("sha256", sa.Text, sa.ForeignKey("captures.sha256"), primary_key=True),
        sa.Column("path", sa.LargeBinary, primary_key=True),
        sa.Column("mtime_ns", sa.Integer, nullable=False),
    )
    op.create_table(
        "blobs", sa.Column("sha256", sa.Text, primary_key=True), sa.Column("size", sa.Integer, nullable=False)
    )
    op.create_table(
        "chunks",
        sa.Column("sha256", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table("targets", sa.Column("name", sa.Text, primary_key=True), *_texts("spec", "helper"))
    op.create_table(
        "open_captures",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("sha256", sa.Text, sa.ForeignKey("captures.sha256"), nullable=False),
        *_texts("name", "options", "patches"),
    )
