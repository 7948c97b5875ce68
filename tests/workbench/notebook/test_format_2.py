"""A project and a bundle of format 2. Every later version must open them: never write them again."""

import shutil
from pathlib import Path

import pytest

from decoders.fields.field import Space
from tests.workbench.notebook.test_migrate import format_of
from workbench.notebook.search.finder import search
from workbench.notebook.sharing.exchange import import_bundle
from workbench.notebook.store.connection import FORMAT
from workbench.workflows.opening import field_table

FOLDER = Path(__file__).with_name("format-2")


@pytest.mark.parametrize("source", ["project.anewb", "bundle.zip"])
def test_its_devices_and_names_are_all_there(make_project, tmp_path, source):
    shutil.copy(FOLDER / source, tmp_path)
    project = make_project("project.anewb")
    if source == "bundle.zip":
        import_bundle(project, tmp_path / source)
    assert [(hit.kind, hit.place) for hit in reversed(search(project, ""))] == [
        ("device", "phy0, phy1"),
        ("register", "phy0.CTRL"),
        ("field", "phy0.CTRL.STATE"),
        ("note", "phy1.CTRL.STATE"),
    ]
    rate = field_table(project.path).find("phy1.LANE[3].RATE", spaces=(Space.PHYSICAL,))
    assert (rate.address, rate.values) == (0x2_3C60_010C, ((1, "SLOW"),))


def test_a_project_of_format_1_is_migrated_only_when_it_is_written_to(make_project, tmp_path):
    path = Path(shutil.copy(FOLDER.with_name("format-1") / "project.anewb", tmp_path))
    project = make_project(path.name)
    before = search(project, "")
    assert format_of(path) == 1
    project.fields.place_device("phy", 0x2_3C50_0000)
    assert (format_of(path), format_of(f"{path}.format-1.backup")) == (FORMAT, 1)
    assert search(project, "")[1:] == before
