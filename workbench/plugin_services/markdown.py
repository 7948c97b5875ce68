"""Text for the notes that plugins write."""

import re


def markdown_text(text: str) -> str:
    """`text` on one line, escaped so that a note shows it as it is. A name such as `a_b` stays searchable."""
    return re.sub(r"[\\`*\[\]<>|&~#!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
