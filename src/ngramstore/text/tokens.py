"""The three tokenizers, shared by ingestion and queries.

*Tokenised text* has a sentence on each line, with single spaces between its tokens and a line end after it.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

import numpy as np
import regex

from ngramstore.core.arrays import Array, placed
from ngramstore.core.settings import Settings
from ngramstore.core.vocabulary import Vocabulary
from ngramstore.text.characters import clean, normalise
from ngramstore.text.cutting import CHARACTER, MARKER, cut_words
from ngramstore.text.scripts import ABBREVIATIONS

SPACE = "<space>"
MAX_TOKEN_BYTES = 255
_LITERAL_MARKER = re.compile(MARKER)
_CAPITAL_UNKNOWN = re.compile(r"(?<!\S)(?=\\*<UNK>(?!\S))")
_BLANK_LINES = re.compile("\n\n+")
_PLAIN_WORD = re.compile(r"[A-Za-z0-9]+(?:[-'][A-Za-z0-9]+)*")
_PLAIN_MARKS = ',;:!?"'
# Most pieces of a text are repeats, so each is tokenised once. This is roughly what keeping one costs.
_RECENT_PIECES = 8192
_BYTES_PER_PIECE = 200
_BYTES_PER_CHARACTER = 4


def _cut_plain(text: str) -> str | None:
    """What `cut_words` gives for a plain word with plain marks around it, far more quickly. None for other text."""
    word = text.rstrip(_PLAIN_MARKS)
    if word[-1:] == "." and len(word) > 2 and word[:-1].lstrip('"').lower() not in ABBREVIATIONS and word[-3] != '"':
        word = word[:-1]
    if text[len(word) : len(word) + 1] == '"' and word[-1:].isdigit():
        return None  # it may be inches
    if _PLAIN_WORD.fullmatch(word):
        return " ".join([word, *text[len(word) :], ""])
    if word[:1] == '"' and _PLAIN_WORD.fullmatch(word, 1):
        return " ".join(['"', word[1:], *text[len(word) :], ""])
    head, dash, tail = text.partition("--")
    if dash and "." not in head and (before := _cut_plain(head)) and (after := tail and _cut_plain(tail)) is not None:
        return f"{before}-- {after}"
    return None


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

    def __init__(self, kind: str, lowercase: bool, memory: int = 100 << 20) -> None:
        """What it remembers is dropped, before the next text, once it takes more than `memory` bytes."""
        self.memory = memory
        self.kind = kind
        self.lowercase = lowercase
        self._cut_recent = lru_cache(maxsize=min(memory // _BYTES_PER_PIECE, _RECENT_PIECES))(self.cut)
        self.clear()

    def clear(self) -> None:
        self._pieces = Vocabulary()
        self._tokenised: Array = np.zeros(0, object)
        self.nbytes = 0

    def cut(self, piece: str) -> str:
        """The tokens of a stretch of text that has no space or line break, with a space after each."""
        text = piece.lower() if self.lowercase else piece
        if self.kind != "chars" and text.isascii() and text.isalnum() and len(text) <= MAX_TOKEN_BYTES:
            return text + " "
        if self.kind == "words" and len(text) * 4 <= MAX_TOKEN_BYTES and text.isascii() and (plain := _cut_plain(text)):
            return plain
        if not (text.isascii() and text.isprintable()):
            text = normalise(piece)
            text = clean(text.lower() if self.lowercase else text)
        return "".join([" ".join(self._cut(part)) + " " for part in text.split()])

    def _cut(self, part: str) -> list[str]:
        if self.kind == "words":
            tokens = cut_words(part)
        elif self.kind == "chars":
            tokens = [*(part if part.isascii() else regex.findall(CHARACTER, part)), SPACE]
        else:
            tokens = [part]
        if len(part) * 4 > MAX_TOKEN_BYTES and max(map(len, tokens)) * 4 > MAX_TOKEN_BYTES:
            tokens = list(_within_limit(tokens))
        if "<" in part:
            tokens = ["\\" + token if _LITERAL_MARKER.fullmatch(token) else token for token in tokens]
        return tokens

    def _numbered(self, text: str) -> Array:
        """The numbers of the text's pieces, with a line end after the last."""
        if self.nbytes > self.memory:
            self.clear()
        known = len(self._pieces)
        numbers = self._pieces.ids_of_text((text + "\n").replace("\n", " \n "))
        if new := self._pieces.words[known:]:
            self._tokenised = placed(
                self._tokenised, known, [piece if piece == "\n" else self.cut(piece) for piece in new]
            )
            self.nbytes += _BYTES_PER_CHARACTER * sum(map(len, new)) + _BYTES_PER_PIECE * len(new)
        return numbers

    def lines(self, text: str) -> str:
        """Tokenised text with one line for each line of `text`, blank ones too."""
        numbers = self._numbered(text)
        tokenised = "".join(self._tokenised.take(numbers).tolist())
        return tokenised.replace(f" {SPACE} \n" if self.kind == "chars" else " \n", "\n")

    def sentences(self, text: str) -> str:
        """Tokenised text of the lines of `text` that hold a token."""
        lines = self.lines(text)
        return (_BLANK_LINES.sub("\n", lines) if "\n\n" in lines else lines).lstrip("\n")

    def tokens(self, text: str) -> list[str]:
        """The tokens of a query, as tables spell them."""
        tokens = "".join(map(self._cut_recent, text.replace("\n", " ").split(" "))).split()
        return tokens[:-1] if self.kind == "chars" else tokens

    def prefix(self, text: str) -> list[str]:
        """The same for text that will be continued, where a `chars` model's last space matters."""
        tokens = self.tokens(text)
        return [*tokens, SPACE] if self.kind == "chars" and tokens and text[-1].isspace() else tokens


def query_tokenizer(settings: Settings) -> Tokenizer:
    """For a few words. It remembers none, so that no user's text outlives its model."""
    return _forgetful(settings.tokenizer, settings.lowercase)


@cache
def _forgetful(kind: str, lowercase: bool) -> Tokenizer:
    return Tokenizer(kind, lowercase, memory=0)


def literal(token: str, kind: str) -> str:
    """A token as the text had it, under the tokenizer `kind`."""
    if kind == "chars":
        return " " if token == SPACE else token
    return token[1:] if token[0] == "\\" and _LITERAL_MARKER.fullmatch(token) else token


def arpa_spelling(tokenised: str) -> str:
    """KenLM reads <UNK> as the unknown word too, so for decoders that token gets one more backslash."""
    return _CAPITAL_UNKNOWN.sub(r"\\", tokenised) if "<UNK>" in tokenised else tokenised
