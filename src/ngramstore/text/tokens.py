"""The three tokenizers, shared by ingestion and queries.

*Tokenised text* has a sentence on each line, with single spaces between its tokens and a line end after it.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import regex

from ngramstore.text.characters import clean, normalise
from ngramstore.text.scripts import ABBREVIATIONS, LETTER, SPACELESS, WIDE_PUNCTUATION

SPACE = "<space>"
MAX_TOKEN_BYTES = 255
_MARKER = r"\\*<(?:/?s|unk)>"
_LITERAL_MARKER = re.compile(_MARKER)
# Most pieces of a text are repeats, so each is tokenised once. These bound that memory.
_PIECES_KEPT = 300_000
_LONGEST_PIECE_KEPT = 40


@cache
def _word_pattern() -> regex.Pattern[str]:
    in_url = rf"""[^()<>"“”‘’«»{WIDE_PUNCTUATION}]"""
    joint = r"['’.\-‐‑·׳״]|_+|(?<=\d)[,:/](?=\d)|(?<=\p{Lu})&(?=\p{Lu})"
    alternatives = [
        rf"(?i:(?:https?|ftp)://|www\.)(?:{in_url}|\({in_url}{{0,200}}\))+(?<![.,;:!?'*_\]}}])",
        rf"(?={LETTER})[{LETTER}_.+\-]{{1,64}}@[{LETTER}\-]{{1,63}}(?:\.[{LETTER}\-]{{1,63}})+",
        rf"(?:(?i:{ABBREVIATIONS})\.|(?:[\p{{L}}--[{SPACELESS}]]\.){{2,6}}|[\p{{Lu}}--I]\.)(?![{LETTER}.])",
        rf"(?i:['’](?:tis|twas|twere|twill|twould|em))(?!{LETTER})",
        rf"(?:(?<!{LETTER})[@#]_*|^-(?=\d))?(?=[\p{{L}}\p{{N}}]){LETTER}+(?:(?:{joint}){LETTER}+)*",
        rf"[@#][{SPACELESS}][{SPACELESS}{LETTER}_]*",
        rf"<(?:@[!&]?|#)\w+>|<a?:\w+:\d+>|<t:\d+(?::\w)?>|(?<!\\){_MARKER}|^:[a-z][a-z0-9_+\-]*:",
        rf"(?:^[:;=]['\-]?(?:\)+|\(+|[DPpOo/|*\]\[3])|:-?(?:\)+|\(+)$|^</?3|^\^_*\^)(?!{LETTER})",
        r"\.{2,}|-{2,}|_+|\*+|—+|…+|={2,}|#{2,}",
        r"\X",
    ]
    return regex.compile("|".join(alternatives), regex.V1)


def _within_limit(tokens: Iterable[str]) -> Iterator[str]:
    for token in tokens:
        encoded = token.encode()
        start = 0
        while start < len(encoded):
            part = encoded[start : start + MAX_TOKEN_BYTES].decode(errors="ignore")
            start += len(part.encode())
            yield part


class Tokenizer(dict[str, str]):
    """Cuts text at its spaces, and remembers the tokens of each piece, with a space after every token."""

    def __init__(self, kind: str, lowercase: bool) -> None:
        self.kind = kind
        self.lowercase = lowercase

    def __missing__(self, piece: str) -> str:
        text = piece.lower() if self.lowercase else piece
        if piece == "\n":
            tokenised = piece
        elif self.kind != "chars" and text.isascii() and text.isalnum() and len(text) <= MAX_TOKEN_BYTES:
            tokenised = text + " "
        else:
            tokenised = "".join([" ".join(self._cut(part)) + " " for part in clean(text).split()])
        if len(piece) <= _LONGEST_PIECE_KEPT:
            if len(self) >= _PIECES_KEPT:
                self.clear()
            self[piece] = tokenised
        return tokenised

    def _cut(self, part: str) -> list[str]:
        if self.kind == "words":
            tokens = _word_pattern().findall(part)
        elif self.kind == "chars":
            tokens = [*(part if part.isascii() else regex.findall(r"\X", part)), SPACE]
        else:
            tokens = [part]
        if len(part) * 4 > MAX_TOKEN_BYTES and max(map(len, tokens)) * 4 > MAX_TOKEN_BYTES:
            tokens = list(_within_limit(tokens))
        if "<" in part:
            tokens = ["\\" + token if _LITERAL_MARKER.fullmatch(token) else token for token in tokens]
        return tokens

    def lines(self, text: str) -> str:
        """Tokenised text with one line for each line of `text`, blank ones too."""
        pieces = (text + "\n").replace("\n", " \n ").split(" ")
        tokenised = "".join(map(self.__getitem__, pieces))
        return tokenised.replace(f" {SPACE} \n" if self.kind == "chars" else " \n", "\n")

    def sentences(self, text: str) -> str:
        """Tokenised text of the lines of `text` that hold a token."""
        lines = list(filter(None, self.lines(text).split("\n")))
        return "\n".join([*lines, ""])

    def tokens(self, text: str) -> list[str]:
        """The tokens of a query, as tables spell them."""
        return self.lines(normalise(text).replace("\n", " ")).split()

    def prefix(self, text: str) -> list[str]:
        """The same for text that will be continued, where a `chars` model's last space matters."""
        tokens = self.tokens(text)
        return [*tokens, SPACE] if self.kind == "chars" and tokens and text[-1].isspace() else tokens


def literal(token: str, kind: str) -> str:
    """A token as the text had it, under the tokenizer `kind`."""
    if kind == "chars":
        return " " if token == SPACE else token
    return token[1:] if token[0] == "\\" and _LITERAL_MARKER.fullmatch(token) else token
