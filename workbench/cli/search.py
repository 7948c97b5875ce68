"""`anewb search`."""

from pathlib import Path

import click

from workbench.cli.common import echo, json_option, project_option
from workbench.cli.hits import FREE_TEXT, print_hits


@click.command(context_settings=FREE_TEXT)
@click.argument("words", metavar="QUERY", nargs=-1)
@click.option("--kind", metavar="K", help="Only this kind of entry, or `capture` or `field`.")
@click.option("--status", metavar="S", help="Only this status, or `deleted` or `conflict`.")
@click.option("--tag", "tags", metavar="T", multiple=True, help="Only entries with this tag.")
@click.option("--generation", metavar="G", help="Only this chip generation.")
@click.option("--limit", type=click.IntRange(1, 1 << 31), metavar="N", help="At most this many hits.")
@json_option
@project_option
def command(
    words: tuple[str, ...],
    kind: str | None,
    status: str | None,
    tags: tuple[str, ...],
    generation: str | None,
    limit: int | None,
    as_json: bool,
    project: Path | None,
) -> None:
    """Search entries, captures and fields. With no QUERY, list the entries.

    Every word must match, anywhere inside a word and in any case. A hex number matches however it is spelt.
    QUERY may hold "quoted phrases" and the filters kind:K, status:S, tag:T and gen:G.
    """
    from workbench.notebook.project import Project
    from workbench.notebook.search.finder import search
    from workbench.notebook.search.query import parse_query
    from workbench.workflows.opening import field_table

    query = parse_query(" ".join(words))
    for name, value in (
        ("kind", kind),
        ("status", status),
        ("generation", generation),
        *(("tag", t) for t in tags),
    ):
        if value is not None and not query.add_filter(name, value):
            raise click.BadParameter(f"there is no {name} called {value!r}", param_hint=f"--{name}")
    with Project(project) as opened:
        hits = search(opened, query, field_table(project), limit)
    print_hits(hits, as_json)
    if not hits and not as_json:
        echo("Nothing matches.", err=True)
