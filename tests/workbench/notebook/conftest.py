"""Projects to test with. Elsewhere: `from tests.workbench.notebook.conftest import ...`."""

from dataclasses import replace

import pytest

from decoders.fields.field import Field, Space
from decoders.fields.table import builtin_table
from decoders.patches import SetBits
from workbench.notebook.experiments.experiment_store import Experiments
from workbench.notebook.project import Project
from workbench.replay.job import Source, Status
from workbench.replay.run import replay
from workbench.replay.subject import Subject
from workbench.workflows.opening import open_program

OP_MODE = builtin_table().find("PE.Cfg.OpMode")


def draft(name="Mystery", lsb=28, width=2, address=0x8800, **more):
    """A user's field on bits of PE.Cfg that are free."""
    return Field("H13", Space.TASK, address, "", "", name, lsb, width, **more)


def set_op(value, task=0):
    return SetBits.of_field(task, OP_MODE, value)


def subject_of(project, path, *patches):
    program = open_program(path)
    return Subject(program, patches=patches, sha256=project.captures.add(path, program).sha256)


def record(project, subject, *, source=Source.MODEL, status=Status.OK):
    """Replay on the model, and record it as if it had come from `source` with `status`."""
    done = replay(subject.original.patched(*subject.patches), inputs={"a": 2, "b": "ramp"})
    done = replace(done, source=source, status=status, outputs=done.outputs if status is Status.OK else ())
    return Experiments(project).record(subject, done)


def snapshot(project):
    """All that a bundle carries."""
    with project.database.read() as connection:
        queries = ("entries ORDER BY id", "captures ORDER BY sha256", "blobs ORDER BY sha256")
        tables = [connection.exec_driver_sql(f"SELECT * FROM {query}").all() for query in queries]
    return tables, [project.entries.history(row.id) for row in tables[0]]


@pytest.fixture
def make_project(tmp_path):
    projects = []

    def make(name=None):
        projects.append(Project(tmp_path / (name or f"project {len(projects)} é.anewb")))
        return projects[-1]

    yield make
    for project in projects:
        project.close()


@pytest.fixture
def project(make_project):
    return make_project()
