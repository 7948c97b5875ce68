"""Prints bytes as the tools that are not installed do, and reads text back."""

from captures.dumps.rows import letters
from captures.load import load_bytes
from captures.reader import LoadOptions

TOOLS = {
    "xxd": "xxd",
    "xxd -a": "xxd",
    "xxd -u -c 32": "xxd",
    "xxd -g1": "xxd -g1",
    "xxd -g4": "xxd -g4",
    "xxd -g8": "xxd -g8",
    "xxd -g0": "xxd -g16",
    "xxd -d": "xxd",
    "xxd -e": "xxd -e",
    "xxd -e -g8": "xxd -e",
    "xxd -p": "bare hex",
    "xxd -i": "bare hex",
    "hexdump": "hexdump",
    "hexdump -C": "hexdump -C",
    "hexdump -v -C": "hexdump -C",
    "hexdump -x": "hexdump",
    "hexdump -b": "od",
    "hexdump -d": "od",
    "od": "od",
    "od -b": "od",
    "od -x": "od -t x2",
    "od -t x1": "od -t x1",
    "od -t o4": "od",
    "od -A d -t x4": "od -t x4",
    "od -A x -t x4": "od -A x -t x4",
    "od -A x -t x8": "od -A x -t x8",
    "od -A x -t x1z": "od -A x -t x1",
    "od -A x -t x4z": "od -A x -t x4",
    "od -v -A n -t x1": "bare hex",
    "od -v -A n -t x4": "bare hex",
}
"""Command lines, and the format that each is reported as."""


def read(text, **options):
    return load_bytes(text.encode() if isinstance(text, str) else text, "dump.txt", LoadOptions(**options))


def _rows(data, size):
    return [(at, data[at : at + size]) for at in range(0, len(data), size)]


def _words(row):
    return " ".join(word[::-1].hex() for _, word in _rows(row, 4))


def _folded(data, size, line, marker):
    lines, previous, folding = [], None, False
    for at, row in _rows(data, size):
        if row != previous:
            lines.append(line(at, row))
        elif not folding:
            lines.append(marker(at))
        previous, folding = row, row == previous
    return "".join(line + "\n" for line in lines)


def chexdump(data, start=0):
    def line(at, row):
        return f"{start + at:08x}  {row[:8].hex(' '):23}  {row[8:].hex(' '):23}  |{letters(row):16}|"

    return _folded(data, 16, line, lambda at: f"{start + at:08x}  *")


def chexdump32(data, start=0):
    return _folded(
        data, 32, lambda at, row: f"{start + at:08x}  {_words(row)}", lambda at: f"{start + at:08x}  *"
    )


def word_rows(data):
    """`xxd -e` with its text column cut off."""
    return "".join(f"{at:08x}: {_words(row)}\n" for at, row in _rows(data, 16))


def gdb(data, start=0x4000):
    rows = ((at, _words(row).split()) for at, row in _rows(data, 16))
    return "".join(f"{start + at:#x} <td+{at}>:\t0x" + "\t0x".join(words) + "\n" for at, words in rows)


def libane(data, buffer="CMD_BUF (handle[0])", **sizes):
    heading = "".join(f"  {name}={size}\n" for name, size in sizes.items())
    rows = "".join(f"  {at:04x}: {row.hex(' ')}\n" for at, row in _rows(data, 16))
    return (
        f"ANE SUBMIT {{\n{heading}  pad=0\n}}\n" if sizes else ""
    ) + f"{buffer} (size={len(data)}):\n{rows}"


def poll(start, data, before=None, name="engine", heading=True):
    """One range of a RegMonitor poll: all of it, or the rows that differ from `before`, in colour."""

    def line(at, row):
        words = _words(row).split()
        old = _words(before[at : at + 32]).split() if before else words
        shown = (
            w if w == o else f"\x1b[32m{w[:4]}\x1b[31;1;4m{w[4:]}\x1b[m"
            for w, o in zip(words, old, strict=True)
        )
        return f"{start + at:016x} {' '.join(shown)} | {letters(row)}"

    if before is None:
        rows = _folded(data, 32, line, lambda at: f"{start + at:016x} *")
    else:
        rows = "".join(line(at, row) + "\n" for at, row in _rows(data, 32) if row != before[at : at + 32])
    return (f"# {name} ({start:#x}..{start + len(data) - 1:#x})\n" if heading else "") + rows + "\n"


def _prefixed(prefix):
    return lambda text: "".join(prefix + line for line in text.splitlines(keepends=True))


def _numbered(form):
    return lambda text: "".join(
        form.format(n) + line for n, line in enumerate(text.splitlines(keepends=True))
    )


def _between(extra):
    return lambda text: "".join(
        line + (extra if number % 3 == 2 else "")
        for number, line in enumerate(text.splitlines(keepends=True))
    )


WAYS_OF_SAVING = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "colour codes": lambda text: "\x1b[1;32m" + text.replace("\n", "\x1b[0m\n\x1b[36m"),
    "hash comments": _prefixed("# "),
    "slash comments": _prefixed("    // "),
    "block comment": lambda text: "/*\n" + _prefixed(" * ")(text) + " */\n",
    "quoted mail": _prefixed("> "),
    "target console": _prefixed("TTY> "),
    "kernel time": _prefixed("[  812.345001] "),
    "journal": _numbered("Dec 25 10:00:{:02} m1 kernel: td: "),
    "grep -n": _numbered("dump.txt:{}:"),
    "prompts": lambda text: f"user@m1:~/ane$ ./dump add.hwx | head -n 2000\n{text}user@m1:~/ane$ \n",
    "markdown": lambda text: f"Here it is, from 2023:\n\n```\n{text}```\n",
    "other text between": _between("usb 1-1: new high-speed USB device number 12 using xhci\n"),
    "blank lines between": _between("\n"),
    "no last newline": lambda text: text.rstrip("\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "spaces squeezed": lambda text: "\n".join(" ".join(line.split()) for line in text.split("\n")),
    "a long session first": lambda text: "make[1]: Entering directory\n" * 4000 + text,
}
