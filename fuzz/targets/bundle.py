"""Bundles. An input is a whole archive, or its manifest and entries with a NUL between them.

The second form is packed here, so that mutations reach past the archive's checksums.
"""

import io
import tempfile
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from decoders.building import samples
from decoders.errors import WorkbenchError
from decoders.fields.field import Field, Space
from decoders.fields.table import builtin_table
from decoders.patches import SetBits
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import Measurement
from workbench.notebook.entries.note_index import read_notes
from workbench.notebook.experiments.experiment_store import Experiments
from workbench.notebook.experiments.precedents import find_precedents
from workbench.notebook.fields.table_export import export_table
from workbench.notebook.project import Project
from workbench.notebook.search.finder import search
from workbench.notebook.sharing.bundle import open_bundle
from workbench.notebook.sharing.exchange import export_bundle, import_bundle
from workbench.notebook.sharing.reports import entry_report
from workbench.replay.run import replay
from workbench.replay.subject import Subject
from workbench.workflows.opening import field_table, open_bytes
from workbench.workflows.rerun import prepare_rerun

_INDEXES = ("bundle.json", "entries.jsonl")


def seeds() -> list[bytes]:
    with zipfile.ZipFile(io.BytesIO(_example())) as archive:
        manifest, entries = map(archive.read, _INDEXES)
    return [_example(), *(manifest + b"\0" + part for part in (entries, *entries.splitlines()))]


def check(data: bytes) -> None:
    """What is imported must also show, and importing it again must change nothing."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "bundle.zip")
        path.write_bytes(data if data.startswith(b"PK") else _packed(data))
        with open_bundle(path):  # most inputs end here, without the cost of a project
            pass
        with Project(Path(folder, "project.anewb")) as project:
            import_bundle(project, path)
            stamp = project.stamp()
            try:
                import_bundle(project, path)
                table, notes = field_table(project.path), read_notes(project.path, captures=True)
                hits = search(project, "")
                find_precedents(project, _subject())
                if table.added:
                    export_table(table, table.added[0].generation, "c", notes)
            except WorkbenchError as error:
                raise AssertionError("a bundle left the project unusable") from error
            assert project.stamp() == stamp
            for entry in filter(None, (hit.entry for hit in hits)):
                with suppress(WorkbenchError):
                    entry_report(project, entry.id)
                    prepare_rerun(project, entry)


def _packed(data: bytes) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(_example())) as example, zipfile.ZipFile(stream, "w") as archive:
        members = {name: example.read(name) for name in example.namelist()}
        for name, content in (members | dict(zip(_INDEXES, data.split(b"\0", 1), strict=False))).items():
            archive.writestr(name, content)
    return stream.getvalue()


@cache
def _subject() -> Subject:
    program = open_bytes(samples.add(), "add.hwx", table=builtin_table())
    return Subject(
        program,
        patches=[SetBits.of_field(0, program.table.find("PE.Cfg.OpMode"), 2)],
        sha256=program.data.sha256(),
    )


@cache
def _example() -> bytes:
    subject, op_mode = _subject(), builtin_table().find("PE.Cfg.OpMode")
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder, "project.anewb")) as project:
        project.captures.add(samples.add(), subject.original)
        run = Experiments(project).record(subject, replay(subject.original, inputs={"a": 1, "b": "ramp"}))
        guess = project.entries.add("*min*", "hypothesis", anchor=Anchor.on_field(op_mode), cites=[run.id])
        project.entries.edit(guess.id, status="rejected", reason="max", tags=["pe"])
        project.entries.add("", "bookmark", anchor=Anchor("bytes", subject.sha256, start=16, count=4))
        project.entries.add("time", "benchmark", measurement=Measurement(0.5, "ms"))
        project.fields.define(Field("H13", Space.TASK, 0x8800, "", "", "Odd", 28, 2, "enum", 0, ((1, "on"),)))
        project.fields.correct(op_mode, name="Op")
        export_bundle(project, Path(folder, "bundle.zip"))
        return Path(folder, "bundle.zip").read_bytes()
