"""The built-in commands, in the order of `anewb --help`. Each is imported only when it runs."""

from collections.abc import Callable
from typing import NamedTuple

from click import Command


class ListedCommand(NamedTuple):
    summary: str
    load: Callable[[], Command]


COMMANDS: dict[str, ListedCommand] = {}


def _listed(name: str, summary: str) -> Callable[[Callable[[], Command]], ListedCommand]:
    return lambda load: COMMANDS.setdefault(name, ListedCommand(summary, load))


@_listed("gui", "Open the window (the default).")
def _gui() -> Command:
    from workbench.cli.gui import command

    return command


@_listed("demo", "Write the synthetic samples to a folder.")
def _demo() -> Command:
    from workbench.cli.demo import command

    return command


@_listed("show", "Decode a program.")
def _show() -> Command:
    from workbench.cli.show import command

    return command


@_listed("explain", "Say what a program computes, by task and by layer.")
def _explain() -> Command:
    from workbench.cli.explain import command

    return command


@_listed("diff", "Say how two captures differ.")
def _diff() -> Command:
    from workbench.cli.diff import command

    return command


@_listed("matrix", "List the fields that vary across many programs.")
def _matrix() -> Command:
    from workbench.cli.matrix import command

    return command


@_listed("new", "Build a program of one layer.")
def _new() -> Command:
    from workbench.cli.new import command

    return command


@_listed("edit", "Set fields or weights, and save a copy.")
def _edit() -> Command:
    from workbench.cli.edit import command

    return command


@_listed("weights", "Save a layer's weights as NumPy arrays.")
def _weights() -> Command:
    from workbench.cli.weights import command

    return command


@_listed("extract", "Save some tasks as a program of their own.")
def _extract() -> Command:
    from workbench.cli.extract import command

    return command


@_listed("convert", "Write a program as an ANEC file for Linux.")
def _convert() -> Command:
    from workbench.cli.convert import command

    return command


@_listed("compile", "Compile a Core ML model, on this Mac or on one over ssh.")
def _compile() -> Command:
    from workbench.cli.compile import command

    return command


@_listed("vary", "Compile a layer for every combination of its parameters.")
def _vary() -> Command:
    from workbench.cli.vary import command

    return command


@_listed("check", "Look for what would hang or fault the device.")
def _check() -> Command:
    from workbench.cli.check import command

    return command


@_listed("replay", "Run a program on the software model or on an M1.")
def _replay() -> Command:
    from workbench.cli.replay import command

    return command


@_listed("sweep", "Replay once for each bit of a register or value of a field.")
def _sweep() -> Command:
    from workbench.cli.sweep import command

    return command


@_listed("bisect", "Find the task or the change that makes a program go wrong.")
def _bisect() -> Command:
    from workbench.cli.bisect import command

    return command


@_listed("doctor", "Test a replay target, or a Mac.")
def _doctor() -> Command:
    from workbench.cli.doctor import command

    return command


@_listed("target", "Save, list and remove replay targets.")
def _target() -> Command:
    from workbench.cli.target import command

    return command


@_listed("record", "Capture the submits of a Linux program.")
def _record() -> Command:
    from workbench.cli.record import command

    return command


@_listed("virtual", "Run a Linux program against the virtual ANE.")
def _virtual() -> Command:
    from workbench.cli.virtual import command

    return command


@_listed("trace", "Read, filter and export a register trace.")
def _trace() -> Command:
    from workbench.cli.trace import command

    return command


@_listed("note", "Write and manage notebook entries.")
def _note() -> Command:
    from workbench.cli.note import command

    return command


@_listed("search", "Search the notebook.")
def _search() -> Command:
    from workbench.cli.search import command

    return command


@_listed("field", "Define, list and export register fields.")
def _field() -> Command:
    from workbench.cli.field import command

    return command


@_listed("import", "Add captures, a bundle or a text export to the project.")
def _import() -> Command:
    from workbench.cli.import_ import command

    return command


@_listed("export", "Write the project as a bundle, or as text for git.")
def _export() -> Command:
    from workbench.cli.export import command

    return command


@_listed("plugins", "List the plugins.")
def _plugins() -> Command:
    from workbench.cli.plugins import command

    return command


@_listed("desktop", "Add the workbench to the desktop's application menu.")
def _desktop() -> Command:
    from workbench.cli.desktop import command

    return command
