"""`anewb note`: write and manage notebook entries."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from decoders.errors import WorkbenchError
from workbench.cli.common import OUTPUT, echo, json_option, print_json, project_option, terminal_progress
from workbench.cli.hits import FREE_TEXT, hit_json, print_hits

if TYPE_CHECKING:
    from workbench.notebook.entries.anchors import Anchor
    from workbench.notebook.entries.content import Entry
    from workbench.notebook.project import Project


class _EntryNumber(click.ParamType):
    name = "ID"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        digits = str(value).removeprefix("#")
        if not digits.isdecimal() or len(digits) > 18:
            self.fail(f"{value!r} is not the number of an entry", param, ctx)
        return int(digits)


class _Span(click.ParamType):
    name = "N[-M]"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> range:
        from decoders.fields.values import parse_integer

        ends = [parse_integer(end) for end in value.split("-", 1)]
        if ends[0] is None or ends[-1] is None or not 0 <= ends[0] <= ends[-1] < 1 << 62:
            self.fail(f"{value!r} is neither a number nor a range such as 16-31", param, ctx)
        return range(ends[0], ends[-1] + 1)


ENTRY = _EntryNumber()
_KIND_HELP = "note, bookmark, finding, hypothesis, benchmark or experiment."
_STATUS_HELP = "open, confirmed or rejected."
cite_option = click.option(
    "--cite",
    "cites",
    type=ENTRY,
    multiple=True,
    help="An entry, usually an experiment, that is its evidence.",
)


def _place_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--submit", type=click.IntRange(0), default=0, metavar="N", help="Of a recording."),
        click.option("--space", type=click.Choice(["task", "header", "mmio"]), help="Of an address."),
        click.option("--generation", metavar="G", help="Of a field, a register or a bare chain."),
        click.option("--bytes", type=_Span(), help="Put it on these bytes of FILE."),
        click.option("--events", type=_Span(), help="Put it on these events of FILE."),
        click.option("--task", type=_Span(), help="Put it on this task of FILE."),
        click.option("--on", metavar="FIELD|FILE", help="A field, a register or a capture."),
    ):
        function = option(function)
    return function


@click.group()
@project_option
def command(project: Path | None) -> None:
    """Write and manage notebook entries. `anewb search` lists and finds them."""


@command.command(context_settings=FREE_TEXT)
@click.argument("text")
@_place_options
@click.option("--kind", default="note", metavar="K", help=_KIND_HELP)
@click.option("--status", default="", metavar="S", help=_STATUS_HELP)
@click.option("--reason", default="", help="Why it has that status.")
@click.option("--tag", "tags", metavar="T", multiple=True, help="A tag; repeat for more.")
@cite_option
@click.option("--value", type=float, help="A benchmark's figure.")
@click.option("--unit", default="", help="The unit of --value.")
@click.option("--source", type=click.Choice(["model", "virtual", "hardware"]), help="Where it was measured.")
@json_option
@project_option
def add(
    text: str,
    kind: str,
    status: str,
    reason: str,
    tags: tuple[str, ...],
    cites: tuple[int, ...],
    value: float | None,
    unit: str,
    source: str | None,
    as_json: bool,
    project: Path | None,
    **place: Any,
) -> None:
    """Write an entry in Markdown. A TEXT of - is read from standard input."""
    from workbench.notebook.entries.content import Measurement
    from workbench.replay.job import Source
    from workbench.workflows.notes import add_note

    if value is None and (unit or source):
        raise click.UsageError("--unit and --source describe a --value")
    measurement = None if value is None else Measurement(value, unit, Source(source) if source else None)
    text = _read_text(text)
    with _open(project) as opened:
        entry = add_note(
            opened,
            lambda: _find_place(opened, **place),
            text,
            kind,
            status=status,
            tags=tags,
            cites=cites,
            reason=reason,
            measurement=measurement,
        )
    _acknowledge(entry, as_json)


@command.command()
@click.argument("entry_id", metavar="ID", type=ENTRY)
@click.option("--text", help="The new text; - reads standard input.")
@_place_options
@click.option("--kind", metavar="K", help=_KIND_HELP)
@click.option("--status", metavar="S", help=_STATUS_HELP)
@click.option("--reason", default="", help="Why. It is needed to confirm or reject.")
@click.option("--tag", "tags", metavar="T", multiple=True, help="The new tags; --tag '' clears them.")
@json_option
@project_option
def edit(
    entry_id: int,
    text: str | None,
    kind: str | None,
    status: str | None,
    reason: str,
    tags: tuple[str, ...],
    as_json: bool,
    project: Path | None,
    **place: Any,
) -> None:
    """Change an entry, or confirm or reject a hypothesis. What it was stays in its history."""
    with _open(project) as opened:
        opened.entries.get(entry_id)
        asked = {
            "text": text and _read_text(text),
            "kind": kind and kind.lower(),
            "status": status and status.lower(),
            "tags": tags or None,
            "anchor": _find_place(opened, **place),
        }
        changes = {key: value for key, value in asked.items() if value is not None}
        if not (changes or reason):
            raise click.UsageError("say what to change")
        _acknowledge(opened.entries.edit(entry_id, reason=reason, **changes), as_json)


@command.command()
@click.argument("entry_id", metavar="ID", type=ENTRY)
@click.argument("evidence", metavar="EVIDENCE...", type=ENTRY, nargs=-1, required=True)
@click.option("--remove", is_flag=True, help="Stop citing them.")
@json_option
@project_option
def cite(entry_id: int, evidence: tuple[int, ...], remove: bool, as_json: bool, project: Path | None) -> None:
    """Give entries, usually experiments, as the evidence for entry ID."""
    with _open(project) as opened:
        _acknowledge(opened.entries.cite(entry_id, evidence, remove=remove), as_json)


@command.command()
@click.argument("entry_id", metavar="ID", type=ENTRY)
@json_option
@project_option
def delete(entry_id: int, as_json: bool, project: Path | None) -> None:
    """Delete an entry. `restore` undoes it."""
    with _open(project) as opened:
        _acknowledge(opened.set_deleted(entry_id), as_json)


@command.command()
@click.argument("entry_id", metavar="ID", type=ENTRY)
@json_option
@project_option
def restore(entry_id: int, as_json: bool, project: Path | None) -> None:
    """Bring back a deleted entry. `anewb search status:deleted` lists them."""
    with _open(project) as opened:
        _acknowledge(opened.set_deleted(entry_id, False), as_json)


@command.command()
@click.argument("entry_id", metavar="ID", type=ENTRY)
@click.option("--html", type=OUTPUT, metavar="OUT", help="Write it as one self-contained HTML report.")
@json_option
@project_option
def show(entry_id: int, html: Path | None, as_json: bool, project: Path | None) -> None:
    """Print an entry with its evidence and history."""
    from workbench.files import write_file
    from workbench.notebook.details import details_of, headline, history_rows
    from workbench.notebook.search.finder import Hit

    with _open(project) as opened:
        details = details_of(opened, entry_id)
        if html is not None:
            from workbench.notebook.sharing.reports import entry_report

            write_file(html, entry_report(opened, entry_id).encode(), inputs=opened.protected_files(html))
    entry = details.entry
    if as_json:
        history = [
            vars(revision) | {"time": revision.time.isoformat(timespec="seconds")}
            for revision in details.history
        ]
        evidence = [other.id for how, other in details.related if how == "Evidence"]
        more = {"basis": details.basis or None, "evidence": evidence, "history": history}
        print_json(hit_json(Hit.of(entry)) | more)
        return
    echo(f"{headline(entry)}  {details.byline}\n\n{entry.content.text.strip() or entry.place}\n")
    related = ((how, f"{headline(other)}: {other.title}") for how, other in details.related)
    cases = entry.content.run.cases if entry.content.run else ()
    for label, fact in (*details.facts, *related, *((c.case, f"{c.outcome} {c.detail}") for c in cases)):
        echo(f"{label + ':':<15} {fact}".rstrip())
    for when, who, what, why in history_rows(details.history) if len(details.history) > 1 else ():
        echo(f"{when}  {who}: {what}{why and f' ({why})'}")


@command.command()
@click.argument("entry_id", metavar="ID", type=ENTRY)
@click.option("--target", metavar="T", help="Where to run it (default: where it ran).")
@click.option("--force", is_flag=True, help="Run despite the pre-flight findings.")
@json_option
@project_option
def rerun(entry_id: int, target: str | None, force: bool, as_json: bool, project: Path | None) -> None:
    """Run an experiment again with its edits and inputs, and record the result."""
    from workbench.cli.replay_options import warn_of
    from workbench.notebook.search.finder import Hit
    from workbench.replay.job import Status
    from workbench.workflows.rerun import rerun_experiment

    with _open(project) as opened:
        progress = terminal_progress("Replaying")
        entry, same = rerun_experiment(
            opened, entry_id, target, force=force, before_sending=warn_of, progress=progress
        )
    assert entry.content.run is not None
    failure = (
        "" if entry.content.run.status is Status.OK else entry.content.run.message or entry.content.status
    )
    print_hits(
        [Hit.of(entry)], as_json, id=entry.id, same_outputs=same, **({"error": failure} if failure else {})
    )
    if failure:
        echo(f"anewb: {failure}", err=True)
        raise click.exceptions.Exit(2)
    if same is not None and not as_json:
        compared = "outcomes" if entry.content.run.cases else "outputs"
        echo(f"Its {compared} {'are the same as' if same else 'differ from'} those of #{entry_id}.")


@command.command()
@json_option
@project_option
def verify(as_json: bool, project: Path | None) -> None:
    """Check the project file, its search index and every stored capture."""
    with _open(project) as opened:
        if faults := opened.check():
            raise WorkbenchError(f"{opened.path} is damaged: {'; '.join(faults[:5])}")
    if as_json:
        print_json({"project": str(opened.path), "problems": []})
    else:
        echo(f"{opened.path} is intact." if opened.path.exists() else f"{opened.path} has not been made yet.")


def _open(project: Path | None) -> Project:
    from workbench.notebook.project import Project

    return Project(project)


def _read_text(text: str) -> str:
    if text != "-":
        return text
    from captures.source import CaptureBytes

    return CaptureBytes.from_path("-").text().rstrip("\r\n")


def _find_place(
    project: Project, on: str | None, generation: str | None, space: str | None, submit: int, **parts: Any
) -> Anchor | None:
    from decoders.fields.field import Space
    from decoders.generations import generation_named
    from workbench.workflows.places import find_place

    given: list[Any] = [(kind, span) for kind, span in parts.items() if span is not None]
    if len(given) > 1:
        raise click.UsageError("give only one of --task, --events and --bytes")
    if on is None:
        if given or generation or space or submit:
            raise click.UsageError("say what the entry is on, with --on")
        return None
    return find_place(
        project,
        on,
        part=given[0] if given else None,
        generation=generation and generation_named(generation).name,
        space=Space(space) if space else None,
        submit=submit,
        progress=terminal_progress(f"Reading {on}"),
    )


def _acknowledge(entry: Entry, as_json: bool) -> None:
    from workbench.notebook.search.finder import Hit

    print_hits([Hit.of(entry)], as_json, id=entry.id)
