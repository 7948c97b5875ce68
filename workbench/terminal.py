"""Printing to a terminal, which text from a capture must not be able to drive."""

import sys

CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


def echo(text: str = "", *, err: bool = False) -> None:
    """Print a line. Control characters from a capture are shown, so they cannot drive the terminal."""
    (sys.stderr if err else sys.stdout).write(text.translate(CONTROLS) + "\n")


def warn(message: str) -> None:
    echo(f"anewb: warning: {message}", err=True)
