"""Format 2 has entries of the kinds `register` and `device`, which earlier releases would take for damage."""

revision = "2"
down_revision = "1"


def upgrade() -> None:
    """The tables are those of format 1."""
