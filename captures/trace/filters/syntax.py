"""From a filter's text to a tree. Precedence is Python's, so `value & 4 == 4` means what it seems to."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from decoders.errors import WorkbenchError
from decoders.fields.values import parse_integer

MAX_DEPTH = 40
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
WORDS = ("and", "or", "not", "in", "contains")

_ARITHMETIC = {"|": 1, "^": 2, "&": 3, "<<": 4, ">>": 4, "+": 5, "-": 5, "%": 6}
_SPELLINGS = {"&&": "and", "||": "or", "!": "not", "=": "=="}
_CLOSERS = {"(": ")", "{": "}", "[": "]"}
_PART = r"\w+(?:\[[0-9, ()]*\])?"
_TOKEN = re.compile(
    rf"""(?P<NAME>(?:0x[0-9a-fA-F]+\.(?=[^\W\d])|(?=[^\W\d])){_PART}(?:\.{_PART})*)
    |(?P<NUMBER>\d+\.\d+(?:[eE][-+]?\d+)?|\d+[eE][-+]\d+|\d\w*)
    |(?P<TEXT>"[^"]*"|'[^']*'|“[^”]*”)
    |(?P<SYMBOL>==|!=|<=|>=|<<|>>|&&|\|\||\.\.|[-+%&|^~!=<>(){{}}\[\],])
    |(?P<STRAY>\S)""",
    re.VERBOSE,
)
_SHOWN = 50  # characters either side of a fault


class FilterError(WorkbenchError):
    """`start` and `end` are the place in the expression; printed, it points there."""

    def __init__(self, reason: str, expression: str, start: int, end: int) -> None:
        first = max(start - _SHOWN, 0)
        shown = re.sub(r"\s", " ", expression[first : start + _SHOWN])
        pointer = " " * (start - first) + "^" * max(min(end - start, _SHOWN), 1)
        super().__init__(f"filter, column {start + 1}: {reason}\n  {shown}\n  {pointer}")
        self.reason, self.start, self.end = reason, start, end


class Syntax(Enum):
    """What a token or a node is."""

    NAME = auto()
    NUMBER = auto()
    TEXT = auto()
    # Only tokens
    SYMBOL = auto()
    STRAY = auto()
    END = auto()
    # Only nodes
    CALL = auto()
    AND = auto()
    OR = auto()
    NOT = auto()
    IN = auto()  # its parts are the subject, then the choices
    RANGE = auto()
    CONTAINS = auto()
    COMPARISON = auto()
    ARITHMETIC = auto()
    NEGATIVE = auto()
    INVERTED = auto()


ATOMS = (Syntax.NAME, Syntax.NUMBER, Syntax.TEXT)


class Token(NamedTuple):
    kind: Syntax
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Node:
    """The `text` of a comparison or of arithmetic is its operator."""

    kind: Syntax
    start: int
    end: int
    text: str = ""
    parts: tuple[Node, ...] = ()


def tokens(expression: str) -> Iterator[Token]:
    for match in _TOKEN.finditer(expression):
        kind, text = Syntax[match.lastgroup or ""], match[0]
        if kind is Syntax.SYMBOL or (kind is Syntax.NAME and text.lower() in WORDS):
            kind, text = Syntax.SYMBOL, _SPELLINGS.get(text, text.lower())
        yield Token(kind, text[1:-1] if kind is Syntax.TEXT else text, *match.span())


def number_in(text: str) -> int | float | None:
    if (integer := parse_integer(text[:100])) is not None:
        return integer
    try:
        return float(text)
    except ValueError:
        return None


def parse(expression: str) -> Node | None:
    """None for an empty expression, which matches everything."""
    return _Parser(expression).whole() if expression.strip() else None


class _Parser:
    def __init__(self, expression: str) -> None:
        self._expression = expression
        length = len(expression.rstrip())
        self._tokens = [Token(Syntax.END, "", length, length), *reversed(list(tokens(expression)))]
        self._depth = 0

    def whole(self) -> Node:
        node = self._either()
        if (token := self._tokens[-1]).kind is not Syntax.END:
            hint = "; join conditions with `and` or `or`" if token.kind in ATOMS else ""
            raise self._error(f"{token.text!r} is not expected here{hint}", token)
        return node

    def _error(self, reason: str, place: Token | Node) -> FilterError:
        if place.kind is Syntax.STRAY and place.text in "\"'“":
            reason = "this quotation mark is never closed"
        return FilterError(reason, self._expression, place.start, place.end)

    def _peek(self, *symbols: str) -> bool:
        return self._tokens[-1].kind is Syntax.SYMBOL and self._tokens[-1].text in symbols

    def _take(self, *symbols: str) -> Token | None:
        return self._tokens.pop() if self._peek(*symbols) else None

    def _close(self, opener: Token) -> int:
        if closer := self._take(_CLOSERS[opener.text]):
            return closer.end
        if self._tokens[-1].kind is Syntax.END:
            raise self._error(f"this {opener.text} is never closed", opener)
        raise self._error(f"expected {_CLOSERS[opener.text]} here", self._tokens[-1])

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._error(f"the filter is nested more than {MAX_DEPTH} deep", self._tokens[-1])

    def _nested(self, read: Callable[[], Node]) -> Node:
        self._descend()
        node = read()
        self._depth -= 1
        return node

    def _joined(self, kind: Syntax, word: str, read: Callable[[], Node]) -> Node:
        parts = [read()]
        while self._take(word):
            parts.append(read())
        return parts[0] if len(parts) == 1 else _over(kind, *parts)

    def _either(self) -> Node:
        return self._joined(Syntax.OR, "or", lambda: self._joined(Syntax.AND, "and", self._negation))

    def _negation(self) -> Node:
        if token := self._take("not"):
            inner = self._nested(self._negation)
            return Node(Syntax.NOT, token.start, inner.end, parts=(inner,))
        return self._comparison()

    def _comparison(self) -> Node:
        left, steps = self._arithmetic(), []
        while token := self._take(*COMPARISONS):  # `1 < value < 5`
            right = self._arithmetic()
            steps.append(_over(Syntax.COMPARISON, left, right, operator=token.text))
            left = right
        if steps:
            return steps[0] if len(steps) == 1 else _over(Syntax.AND, *steps)
        negation = self._take("not")
        if self._take("contains"):
            node = _over(Syntax.CONTAINS, left, self._atom())
        elif self._take("in"):
            node = _over(Syntax.IN, left, *self._choices())
        elif negation:
            raise self._error("`not` goes before a condition, or before `in` or `contains`", negation)
        else:
            return left
        return _over(Syntax.NOT, node) if negation else node

    def _choices(self) -> list[Node]:
        if not (opener := self._take(*_CLOSERS)):
            return [self._range()]
        choices = [self._range()]
        while self._take(",") and not self._peek(_CLOSERS[opener.text]):
            choices.append(self._range())
        self._close(opener)
        return choices

    def _range(self) -> Node:
        low = self._arithmetic()
        return _over(Syntax.RANGE, low, self._arithmetic()) if self._take("..") else low

    def _arithmetic(self, weakest: int = 1) -> Node:
        node, depth = self._atom(), self._depth
        while self._peek(*_ARITHMETIC) and (strength := _ARITHMETIC[self._tokens[-1].text]) >= weakest:
            self._descend()
            operator = self._tokens.pop().text
            node = _over(Syntax.ARITHMETIC, node, self._arithmetic(strength + 1), operator=operator)
        self._depth = depth
        return node

    def _atom(self) -> Node:
        if opener := self._take("("):
            inner = self._nested(self._either)
            self._close(opener)
            return inner
        if sign := self._take("-", "~"):
            inner = self._nested(self._atom)
            if sign.text == "-" and inner.kind is Syntax.NUMBER and inner.text[0] != "-":
                return Node(Syntax.NUMBER, sign.start, inner.end, f"-{inner.text}")
            return Node(
                Syntax.NEGATIVE if sign.text == "-" else Syntax.INVERTED,
                sign.start,
                inner.end,
                parts=(inner,),
            )
        token = self._tokens[-1]
        if token.kind not in ATOMS:
            found = "the filter ends" if token.kind is Syntax.END else f"there is {token.text!r}"
            raise self._error(f"{found} where a name or a number should be", token)
        self._tokens.pop()
        if token.kind is Syntax.NUMBER:
            self._check_number(token)
        if token.kind is Syntax.NAME and (opener := self._take("(")):
            argument = self._nested(self._atom)
            return Node(Syntax.CALL, token.start, self._close(opener), token.text, (argument,))
        return Node(token.kind, token.start, token.end, token.text)

    def _check_number(self, token: Token) -> None:
        number = number_in(token.text)
        if number is None:
            hint = f"; in hex it is 0x{token.text}" if re.fullmatch("[0-9a-fA-F]+", token.text) else ""
            raise self._error(f"{token.text!r} is not a number{hint}", token)
        if number >= 1 << 64:
            raise self._error("this number does not fit 64 bits", token)


def _over(kind: Syntax, *parts: Node, operator: str = "") -> Node:
    return Node(kind, parts[0].start, parts[-1].end, operator, parts)
