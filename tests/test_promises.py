"""What programs written against a release may rely on. Lines are added in promises/, and never removed.

Each file there is one subject. Its `run` lines are the commands, in order, whose JSON keys are pinned.
The plugin API has a pin of its own, in tests/workbench/plugin_api.
"""

import inspect
import re
import shlex
from pathlib import Path

import click
import pytest

import workbench
from workbench.cli.main import anewb as group

SUBJECTS = {
    path.stem: path.read_text("utf-8").splitlines() for path in Path(__file__).parent.glob("promises/*.txt")
}
SCRIPTING = (Path(__file__).parent.parent / "docs/scripting.md").read_text("utf-8")
KEYED_BY_DATA = {"registers", "fields", "unknown_bits", "slots", "counts"}


def hold(kind, offered):
    promised = {line for lines in SUBJECTS.values() for line in lines if line.startswith(kind)}
    assert sorted(promised - offered) == [], "these were promised, and are gone"
    assert sorted(offered - promised) == [], "these are new: add them in tests/promises/, to keep for ever"


def flags(command, path="anewb"):
    context = click.Context(command)
    yield f"flag {path}"
    for parameter in command.params:
        if isinstance(parameter, click.Option) and not parameter.hidden:
            yield from (f"flag {path} {name}" for name in (*parameter.opts, *parameter.secondary_opts))
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from flags(command.get_command(context, name), f"{path} {name}")


def keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")
    elif isinstance(value, dict) and path.rpartition(".")[2] not in KEYED_BY_DATA:
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys(item, f"{path}.{key}")


def signatures():
    for name in workbench.__all__:
        yield f"python {name}"
        if inspect.isfunction(function := getattr(workbench, name)):
            for place, parameter in enumerate(inspect.signature(function).parameters.values()):
                default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
                where = "*" if parameter.kind is parameter.KEYWORD_ONLY else place
                yield f"python {name} {where} {parameter.name}{default}"


def json_keys(anewb, samples, folder, lines):
    for name in ("add.hwx", "multiply.hwx", "chain.hwx", "driver.log"):
        (folder / name).hardlink_to(samples / name)
    (folder / "table.csv").write_text("file,operation\nadd.hwx,add\nmultiply.hwx,mul\n")
    for arguments in (shlex.split(line)[1:] for line in lines if line.startswith("run ")):
        outcome = anewb(*arguments, "--json")
        assert outcome.status in (0, 1), outcome.err
        yield from keys(outcome.json, f"json {arguments[0]} ")


def test_commands_and_flags():
    hold("flag ", set(flags(group)))


def test_python_names_and_arguments():
    hold("python ", set(signatures()))


def test_json_keys(anewb, samples, tmp_path, monkeypatch):
    offered = set()
    for subject, lines in SUBJECTS.items():
        (folder := tmp_path / subject).mkdir()
        monkeypatch.chdir(folder)
        monkeypatch.setenv("ANEWB_PROJECT", str(folder / "project.anewb"))
        offered |= set(json_keys(anewb, samples, folder, lines))
    hold("json ", offered)


def test_objects_have_the_members_that_the_manual_lists(samples):
    program, trace = workbench.load(samples / "add.hwx"), workbench.load_trace(samples / "driver.log")
    workbench.add_note("text")
    broken = workbench.edit(program, {"NextPointer": 4})
    comparison, done = workbench.diff(program, workbench.edit(program, {"Win": 2})), workbench.run(program)
    in_the_manuals_order = [
        *(
            program,
            broken.problems[0],
            program.tensors[0],
            program.chain[0],
            comparison,
            comparison.changes[0],
        ),
        *(workbench.check(broken)[0], done, done.outputs[0], trace, trace[0]),
        workbench.diff(*map(workbench.load_trace, (samples / "add.hwx", samples / "multiply.hwx"))).changes[
            0
        ],
        swept := workbench.sweep(program, register="PE.Cfg", bits="2"),
        *(swept.cases[0], workbench.bisect(program), workbench.find_notes()[0]),
        *(explained := workbench.explain(program), explained.steps[0], explained.layers[0]),
    ]
    rows = re.findall(r"(?m)^\| [^|]+ \| `([a-z_ ]+)`", SCRIPTING.partition("## Objects")[2])
    for value, members in zip(in_the_manuals_order, rows, strict=True):
        assert [name for name in members.split() if not hasattr(value, name)] == []


def test_scripts_never_overwrite_a_file(samples, tmp_path):
    (tmp_path / "mine").write_bytes(b"mine")
    for write in (workbench.save, workbench.convert):
        with pytest.raises(workbench.WorkbenchError, match="exists"):
            write(workbench.load(samples / "add.hwx"), tmp_path / "mine")
    assert (tmp_path / "mine").read_bytes() == b"mine"
