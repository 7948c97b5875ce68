"""One entry as a Markdown file: its facts as YAML front matter, and then its text.

A page depends on its entry alone, and never on entry numbers or on the names that other entries give.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any

import msgspec
import yaml

from decoders.fields.table import builtin_table
from workbench.notebook.entries.content import Content, changes_between, clean_tags, fold, title_of
from workbench.notebook.sharing.shared import SharedEntry
from workbench.notebook.store.cells import to_json

FOLDERS = {
    "note": "notes",
    "bookmark": "bookmarks",
    "finding": "findings",
    "hypothesis": "hypotheses",
    "benchmark": "benchmarks",
    "experiment": "experiments",
    "field": "fields",
    "register": "registers",
    "device": "devices",
}
_EDITABLE = ("kind", "status", "tags", "measurement", "definition", "register", "device")
_IN_HEX = ("address", "offset", "base", "size", "strides", "gaps")
_PAGE = re.compile(r"---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)
_UID = re.compile(r"^anewb: *['\"]?([0-9a-f]{32})\b", re.MULTILINE)
_SLUG_BYTES, _DEEPEST = 60, 20
_Loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader


class _Hex(int):
    pass


class _Words(list[Any]):
    """A list that stands on one line."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(_Hex, lambda dumper, n: dumper.represent_scalar("tag:yaml.org,2002:int", hex(n)))
_Dumper.add_representer(
    _Words, lambda dumper, words: dumper.represent_sequence("tag:yaml.org,2002:seq", words, True)
)


def page_stem(content: Content, capture_name: str) -> str:
    """Its folder and its title, as in `findings/bits-4-2-select-the-operation`."""
    named = content.definition or content.register or content.device
    title = named.name if named else title_of(content.text, _place(content, capture_name))
    return f"{FOLDERS[content.kind]}/{slug(title) or content.kind}"


def slug(title: str) -> str:
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", title).casefold())
    return "-".join(words).encode()[:_SLUG_BYTES].decode(errors="ignore").strip("-")


def page_text(entry: SharedEntry, content: Content, capture_name: str = "") -> str:
    facts = "".join(_yaml(key, value) for key, value in _facts(entry, content, capture_name) if value)
    return f"---\n{facts}---\n\n{content.text}\n" if content.text else f"---\n{facts}---\n"


def page_uid(text: str) -> str | None:
    """None for a file that is not one of ours."""
    found = _UID.search(text) if text.lstrip().startswith(("---", "<<<<<<<")) else None
    return found[1] if found else None


def hand_edit(text: str, entry: SharedEntry, content: Content) -> dict[str, Any]:
    """How a page differs from what its history adds up to, as a revision's changes. Raises ValueError."""
    if (page := _PAGE.match(text := text.lstrip())) is None:
        raise ValueError("its facts do not stand between two lines of ---")
    stated, changes = _loaded(page[1]), {}
    for key in _EDITABLE:
        value, recorded = stated.get(key) or None, _plain(getattr(content, key)) or None
        # YAML does not give every character back, so a value is also compared with what YAML makes of it.
        if value != recorded and value != _loaded(_yaml(key, recorded))[key]:
            changes[key] = _tags(value) if key == "tags" else value or ("" if key == "status" else None)
    if (body := text[page.end() :]).strip() != content.text.strip():
        changes["text"] = body.strip("\n")
    if not changes:
        return {}
    edited = msgspec.convert(to_json(content) | changes, Content)
    changes = changes_between(content, edited)
    fold([*entry.revisions, replace(entry.revisions[-1], changes=changes)])
    return changes


def _facts(entry: SharedEntry, content: Content, capture_name: str) -> Iterator[tuple[str, object]]:
    first = entry.revisions[0]
    yield "anewb", entry.uid
    yield "about", _place(content, capture_name)
    yield "author", first.author
    yield "written", first.time.date()
    yield from ((key, _plain(getattr(content, key))) for key in _EDITABLE)
    if content.status and not content.run:
        yield "reason", next((r.reason for r in reversed(entry.revisions) if "status" in r.changes), "")
    yield "cites", _Words(uid[:8] for uid in content.cites)
    if run := content.run:
        yield from {"source": run.source_label, "target": run.target, "message": run.message}.items()
        yield from {"edits": list(run.edits), "inputs": dict(run.input_specs)}.items()
        yield "cases", [f"{case.case}: {case.outcome}" for case in run.cases]


def _place(content: Content, capture_name: str) -> str:
    if content.definition:
        return content.definition.field().full_name
    if (anchor := content.anchor) is None:
        return ""
    label = anchor.label(builtin_table(), capture_name)
    return f"{anchor.generation} {label}" if anchor.in_register else label


def _plain(value: object, key: str = "") -> Any:
    """As JSON, but with addresses in hex, and without the parts that have their default."""
    if is_dataclass(value):
        given = (
            part.name
            for part in fields(value)
            if part.default is MISSING or getattr(value, part.name) != part.default
        )
        return {name: _plain(getattr(value, name), name) for name in given}
    if isinstance(value, tuple):
        items = [_plain(item, key) for item in value]
        return items if any(isinstance(item, list | dict) for item in items) else _Words(items)
    return _Hex(value) if isinstance(value, int) and key in _IN_HEX else to_json(value)


def _yaml(key: str, value: object) -> str:
    """Each field of a device stands on one line."""
    flow = None if key == "device" and value else False
    return yaml.dump(
        {key: value},
        Dumper=_Dumper,
        default_flow_style=flow,
        sort_keys=False,
        allow_unicode=True,
        width=1 << 30,
    )


def _loaded(front_matter: str) -> dict[str, Any]:
    """Aliases and deep nesting are refused first, since either can make a small file use all memory."""
    try:
        depth = 0
        for event in yaml.parse(front_matter, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST or isinstance(event, yaml.AliasEvent):
                raise ValueError("its facts are nested too deeply, or use an alias")
            if isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent) and event.tag:
                raise ValueError(f"its facts use the tag {event.tag}")
        facts = yaml.load(front_matter, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 2 if error.problem_mark else 2
        raise ValueError(f"line {line} is not YAML: {error.problem}") from None
    except (yaml.YAMLError, OverflowError) as error:
        raise ValueError(f"its facts are not YAML: {error}") from None
    if not isinstance(facts, dict):
        raise ValueError("its facts are not lines of `name: value`")
    return facts


def _tags(value: object) -> list[str]:
    """Both `[pe, dma]` and `pe, dma`."""
    return list(clean_tags(map(str, value if isinstance(value, list) else [value or ""])))
