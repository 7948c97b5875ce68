"""The one spelling in which text is indexed and asked for."""

import re
import unicodedata

_DIGITS = r"[0-9a-f]+(?:[_`'][0-9a-f]+)*"
# Not \b, which finds no boundary between Japanese text and a number.
_HEX = re.compile(
    rf"(?<![0-9a-z_])(?:(?:0x|\$|\d{{1,2}}'h)({_DIGITS})u?l{{0,2}}|({_DIGITS})(h?))(?![0-9a-z_])"
)
_KATAKANA_AS_HIRAGANA = {code: code - 0x60 for code in range(ord("ァ"), ord("ヶ") + 1)}


def fold_text(text: str) -> str:
    """Case, character width, kana and runs of white space no longer matter."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_KATAKANA_AS_HIRAGANA)
    return " ".join(text.casefold().replace("\0", " ").split())


def number_token(number: int) -> str:
    """Stands for a number however it was spelt. The brackets keep 0x880 from matching 0x8800."""
    return f"⟨{number:x}⟩"


def hex_value(word: str) -> int | None:
    """The number that a folded word spells in hex: `0x08800`, `8800h`, `$8800`, `2_6bc2_4008`."""
    match = _HEX.fullmatch(word)
    return _value(match) if match else None


def indexed(*parts: str) -> str:
    """The folded text, then a token for each number in it."""
    text = fold_text(" ".join(parts))
    numbers = dict.fromkeys(_value(match) for match in _HEX.finditer(text))
    return text + " " + "".join(number_token(number) for number in numbers if number is not None)


def _value(match: re.Match[str]) -> int | None:
    marked, bare, suffix = match.groups()
    if bare and not (any(map(str.isdigit, bare)) and (suffix or len(bare) >= 3)):
        return None  # `add` and `face` are words, and `12` is a count
    digits = re.sub("[_`']", "", marked or bare)
    return int(digits, 16) if len(digits) <= 32 else None
