"""The three tokenizers, shared by ingestion and queries.

*Tokenised text* has a sentence on each line, with single spaces between its tokens and a line end after it.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import regex

from ngramstore.text.characters import clean, normalise
from ngramstore.text.scripts import ABBREVIATIONS, LETTER, SPACELESS, WIDE_PUNCTUATION
from ngramstore.vocabulary import LONG_TEXT, Vocabulary

SPACE = "<space>"
MAX_TOKEN_BYTES = 255
_MARKER = r"\\*<(?:/?s|unk)>"
_LITERAL_MARKER = re.compile(_MARKER)
_PLAIN_MARKS = ',;!?"'
# Most pieces of a text are repeats, so each is tokenised once. This bounds the memory of that, to about 100 MB.
_CHARACTERS_KEPT = 24_000_000
_CHARACTERS_PER_PIECE = 40


@cache
def _word_pattern() -> regex.Pattern[str]:
    in_url = rf"""[^()<>"“”‘’«»{WIDE_PUNCTUATION}]"""
    joint = r"['’.\-‐‑·׳״]|_+|(?<=\d)[,:/](?=\d)|(?<=\p{Lu})&(?=\p{Lu})"
    titles = "|".join(sorted(ABBREVIATIONS))
    alternatives = [
        rf"(?i:(?:https?|ftp)://|www\.)(?:{in_url}|\({in_url}{{0,200}}\))+(?<![.,;:!?'*_\]}}])",
        rf"(?={LETTER})[{LETTER}_.+\-]{{1,64}}@[{LETTER}\-]{{1,63}}(?:\.[{LETTER}\-]{{1,63}})+",
        rf"(?:(?i:{titles})\.|(?:[\p{{L}}--[{SPACELESS}]]\.){{2,6}}|[\p{{Lu}}--I]\.)(?![{LETTER}.])",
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


class Tokenizer:
    """Cuts text at its spaces, and remembers the tokens of each piece, with a space after every token."""

    def __init__(self, kind: str, lowercase: bool) -> None:
        self.kind = kind
        self.lowercase = lowercase
        self.clear()

    def clear(self) -> None:
        self._pieces = Vocabulary()
        self._tokenised: list[str] = []
        self._held = 0

    def _tokenise(self, piece: str) -> str:
        text = piece.lower() if self.lowercase else piece
        if self.kind == "words" and len(text) * 4 <= MAX_TOKEN_BYTES:
            # The pattern would give the same for a plain word with plain marks after it, but far more slowly.
            word = text.rstrip(_PLAIN_MARKS)
            if word[-1:] == "." and len(word) > 2 and word[:-1].lower() not in ABBREVIATIONS:
                word = word[:-1]
            if word.isascii() and word.isalnum():
                return " ".join([word, *text[len(word) :], ""])
        return piece if piece == "\n" else "".join([" ".join(self._cut(part)) + " " for part in clean(text).split()])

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
        if self._held > _CHARACTERS_KEPT:
            self.clear()
        spaced = (text + "\n").replace("\n", " \n ")
        if len(spaced) < LONG_TEXT:
            numbers = list(map(self._pieces.__getitem__, spaced.split(" ")))
        else:
            numbers = self._pieces.ids_of_text(spaced).tolist()
        if new := self._pieces.words[len(self._tokenised) :]:
            self._tokenised += map(self._tokenise, new)
            self._held += sum(map(len, new)) + _CHARACTERS_PER_PIECE * len(new)
        tokenised = "".join(map(self._tokenised.__getitem__, numbers))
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
