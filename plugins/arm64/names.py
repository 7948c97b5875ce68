"""What a function's demangled name says about the field that it reads or writes."""

import re

_VERBS = "set|get|is|has|read|write|put"
_VERB = re.compile(
    rf"(?:^|(?<=_))(?i:{_VERBS})(?:_|$|(?<=[a-z])(?=[A-Z0-9]))|(?<=[a-z0-9])(?:Set|Get)(?=[A-Z0-9_]|$)"
)
_ANY_VERB = re.compile("[sg]et|read|write|load|store|put|(?<![a-z])(rd|wr)(?![a-z])", re.IGNORECASE)


def qualified_name(demangled: str) -> str:
    """`Td<7u>::SetMode` from `void Td<7u>::SetMode(unsigned int) const`."""
    text = demangled.replace("(anonymous namespace)::", "")
    depth = start = 0
    for index, character in enumerate(text):
        if text.startswith("operator", index) and text[index - 1 : index] in ("", ":", " "):
            return text[start:].rpartition("(")[0] or text[start:]
        depth += (character == "<") - (character == ">")
        if depth == 0 and character == "(":
            return text[start:index]
        if depth == 0 and character == " " and "(" in text[index:]:
            start = index + 1
    return text[start:]


def split_accessor_name(demangled: str) -> tuple[str, str]:
    """The scope, and the field's name without its verb: `("Td<7u>", "Mode")`."""
    qualified = qualified_name(demangled)
    depth, scope_end = 0, -2
    for index, character in enumerate(qualified):
        depth += (character == "<") - (character == ">")
        if depth == 0 and qualified.startswith("::", index):
            scope_end = index
    own = qualified[scope_end + 2 :]
    stem = re.sub(r"\W+", "_", _VERB.sub("", own, count=1), flags=re.ASCII).strip("_")
    if not stem[:1].isalpha():
        stem = re.sub(r"\W+", "_", own, flags=re.ASCII).strip("_")
    return qualified[: max(scope_end, 0)], stem


def pairing_key(demangled: str) -> tuple[str, str]:
    """What a setter and its getter have in common, however the verb is joined on."""
    scope, name = split_accessor_name(demangled)
    own = qualified_name(demangled)[len(scope) :].lstrip(":")
    if not _VERB.search(own) or _VERB.match(name):
        name = _ANY_VERB.sub("", name, count=1)
    return scope, name.replace("_", "").casefold()
