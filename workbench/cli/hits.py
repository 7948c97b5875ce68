"""How `note` and `search` take text and print what they find."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from workbench.cli.common import echo, print_json

if TYPE_CHECKING:
    from workbench.notebook.search.finder import Hit

FREE_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
"""Settings of a command whose argument may start with a dash."""


def hit_json(hit: Hit) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "id": hit.id,
        "kind": hit.kind,
        "status": hit.status or None,
        "text": hit.text,
        "on": hit.place or None,
        "generation": hit.generation or None,
    }
    if entry := hit.entry:
        shown |= {
            "tags": entry.content.tags,
            "author": entry.author,
            "time": entry.created.isoformat(timespec="seconds"),
        }
        if hit.source:
            shown["source"] = hit.source
    return shown


def print_hits(hits: Sequence[Hit], as_json: bool, **more: object) -> None:
    if as_json:
        print_json({**more, "results": [hit_json(hit) for hit in hits]})
        return
    for hit in hits:
        name = (
            f"#{hit.id}" if isinstance(hit.id, int) else hit.generation if hit.kind == "field" else hit.id[:8]
        )
        place = f"  [{hit.place}]" if hit.place and hit.place not in hit.title else ""
        echo(f"{name:<8} {hit.state:<25} {hit.title}{place}")
