"""HTML for the window and for reports. Users' text can never become a tag or load anything."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache
from html import escape

from markdown_it import MarkdownIt

_WEB_ADDRESS = re.compile(r"https?://", re.IGNORECASE)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_web_address(url)


class Html(str):
    """Text that is HTML already, which `table` does not escape again."""


def is_web_address(url: str) -> bool:
    return bool(_WEB_ADDRESS.match(url))


def markdown(text: str) -> Html:
    """Raw HTML shows as typed, a picture becomes a link, and only web addresses can be links."""
    return Html(_parser().render(text))


def table(rows: Iterable[Sequence[object]], headings: Sequence[str] = ()) -> Html:
    """Without headings, the first cell of each row is its label."""
    lines = [f"<tr>{''.join(f'<th>{escape(heading)}</th>' for heading in headings)}</tr>"] if headings else []
    for row in rows:
        first, *others = (cell if isinstance(cell, Html) else escape(str(cell)) for cell in row)
        opening = "<td>" if headings else '<td class="label">'
        lines.append(f"<tr>{opening}{first}</td>{''.join(f'<td>{cell}</td>' for cell in others)}</tr>")
    return Html(f'<table class="{"grid" if headings else "facts"}">' + "\n".join(lines) + "</table>")


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "breaks": True})
    return parser.enable(["table", "strikethrough"]).disable("image")
