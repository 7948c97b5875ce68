import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from workbench.notebook.project import Project
from workbench.notebook.search.finder import search
from workbench.notebook.store import connection, migrate
from workbench.notebook.store.connection import ProjectError
from workbench.notebook.store.models import Base
from workbench.notebook.store.schema import finish_format

NEXT_FORMAT = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "{next}", "{now}"

def upgrade():
    with op.batch_alter_table("entries", recreate="always") as table:
        table.add_column(sa.Column("colour", sa.Text))
    {ending}
"""


def format_of(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


@pytest.fixture
def newer_version(tmp_path, monkeypatch):
    """Makes this version one whose newest migration rebuilds the table of entries."""

    def become(ending=""):
        folder, now = shutil.copytree(migrate.MIGRATIONS, tmp_path / "migrations"), connection.FORMAT
        (folder / "versions" / "next.py").write_text(NEXT_FORMAT.format(now=now, next=now + 1, ending=ending))
        monkeypatch.setattr(migrate, "MIGRATIONS", folder)
        monkeypatch.setattr(connection, "FORMAT", now + 1)
        return now

    return become


def test_the_migrations_and_a_new_project_have_exactly_the_modelled_tables(project):
    def parts(opened):
        context = MigrationContext.configure(opened, opts={"include_name": migrate.is_modelled})
        assert compare_metadata(context, Base.metadata) == []
        rows = opened.exec_driver_sql("SELECT name, sql FROM sqlite_master")
        return context.get_current_revision(), {name: "fts" in name and sql for name, sql in rows}

    project.create()
    with create_engine("sqlite://").begin() as migrated, project.database.read() as new:
        migrate.run_migrations(migrated, connection.FORMAT)
        finish_format(migrated, connection.FORMAT)
        assert parts(new) == parts(migrated)


def test_a_migration_makes_a_backup_first_and_keeps_the_search_index_alive(project, newer_version):
    project.entries.add("before zebra")
    project.close()
    old = newer_version()
    with Project(project.path) as migrated:
        migrated.entries.add("after zebra")
        migrated.entries.edit(1, text="before okapi")
        assert [hit.id for hit in search(migrated, "zebra")] == [2]
        assert [hit.id for hit in search(migrated, "okapi")] == [1]
        assert migrated.check() == []
    backup = project.path.with_name(f"{project.path.name}.format-{old}.backup")
    assert (format_of(backup), format_of(project.path)) == (old, old + 1)
    with closing(sqlite3.connect(backup)) as database:
        assert database.execute("SELECT text FROM entries").fetchall() == [("before zebra",)]


def test_a_migration_that_fails_leaves_the_old_format_whole(project, newer_version, monkeypatch):
    project.entries.add("kept")
    project.close()
    old = newer_version("op.execute('DROP TABLE missing')")
    with pytest.raises(ProjectError):
        Project(project.path)
    monkeypatch.setattr(connection, "FORMAT", old)
    with Project(project.path) as reopened:
        assert [hit.id for hit in search(reopened, "kept kind:note")] == [1]
        assert reopened.check() == []


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE alembic_version SET version_num = 'later'", "newer ANE Workbench"),
        ("PRAGMA user_version = 999", "newer ANE Workbench"),
        ("PRAGMA application_id = 7", "another program"),
    ],
)
def test_a_newer_project_or_another_database_is_refused_untouched(
    project, anewb, samples, statement, message
):
    project.entries.add("from the future")
    project.close()
    with closing(sqlite3.connect(project.path)) as database:
        database.executescript(statement)
    before = project.path.read_bytes()
    for command in (["note", "add", "x"], ["search", "x"], ["import", samples / "add.hwx"]):
        done = anewb(*command, "--project", project.path)
        assert done.status == 2
        assert message in done.err
    assert project.path.read_bytes() == before
    assert list(project.path.parent.iterdir()) == [project.path]
