"""Reads any tool's ARPA file into an index."""

import os
import re
from collections.abc import Iterable, Iterator

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.core.kernels import expect
from ngramstore.core.settings import DEFAULT_MEMORY, MAX_ORDER, TOKENIZERS, Settings, parse_memory
from ngramstore.core.smoothing import Totals
from ngramstore.core.string_table import StringTable
from ngramstore.core.threads import map_ahead
from ngramstore.core.vocabulary import BOS, EOS, UNKNOWN
from ngramstore.db.models import IN_NO_DATABASE, ModelState
from ngramstore.errors import ArgumentError, InputError, one_of, option
from ngramstore.formats.arpa_lines import Entries, entries_of
from ngramstore.formats.target import Output, endings, writing
from ngramstore.index.index import Index
from ngramstore.index.snapshot import write_snapshot
from ngramstore.index.trie import ADDED, Trie
from ngramstore.inputs.one_file import text_of_file
from ngramstore.text.characters import composed, printable

_HEADING = re.compile(rb"\n[ \t]*(\\[^\n]*)(?=\n)")
_SIZE = re.compile(rb"ngram\s+(\d{1,3})\s*=\s*(\d{1,18})", re.IGNORECASE)
_ESCAPED_UNKNOWN = re.compile(r"\\+<UNK>")
_MOST_LINE_BYTES = 1 << 20
_MISSING_UNKNOWN = -100.0  # as KenLM has it
_STEPS_PER_ENTRY = 60


def _broken(line: int, fault: str) -> InputError:
    return InputError(f"line {line:,} {fault}; write or fetch the ARPA file again")


class _Sections:
    """The file as (heading, first line, whole lines). A heading is in lower case, and its first part is empty."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = pieces
        self.line = 1

    def __iter__(self) -> Iterator[tuple[bytes, int, bytes]]:
        heading, rest = b"", b""
        for piece in self._with_last_line_end():
            lines, end, rest = (rest + piece.encode()).rpartition(b"\n")
            for place, part in enumerate(_HEADING.split(b"\n" + lines + end)):
                if place % 2:
                    heading = part.strip().lower()
                    yield heading, self.line, b""
                    continue
                text = (part + b"\n")[1:]
                yield heading, self.line + (place > 0), text
                self.line += part.count(b"\n") + (place > 0)
            self.line -= 1
            if len(rest) > _MOST_LINE_BYTES:
                raise _broken(self.line, "is too long for an n-gram")

    def _with_last_line_end(self) -> Iterator[str]:
        yield from self._pieces
        yield "\n"


class _Reader:
    def __init__(self) -> None:
        self.sizes: list[int] = []
        self.tokens: list[Array] = []
        self.numbers: list[Array] = []
        self.lines: list[Array] = []
        self.strings = StringTable()
        self._heading = b""
        self._parts: list[tuple[Array, Array, Array]] = []

    def read(self, pieces: Iterable[str]) -> None:
        def parsed(part: tuple[bytes, int, bytes]) -> tuple[bytes, int, bytes, Entries | None]:
            length = re.fullmatch(rb"\\(\d\d?)-grams:", part[0])
            return *part, length and entries_of(part[2], int(length[1]))

        sections = _Sections(pieces)
        for heading, line, text, entries in map_ahead(parsed, sections, 1, 4):
            if heading != self._heading and (self._heading or heading == b"\\data\\"):
                self._begin(heading, line)
            if self._heading == b"\\end\\":
                return
            if self._heading == b"\\data\\":
                self._read_sizes(text, line)
            elif self._heading and entries:
                self._add(entries, line)
        if not self._heading:
            raise InputError(
                "has no line \\data\\, so it is no ARPA file; to import counts, drop " + option("--output")
            )
        raise _broken(max(1, sections.line - 2), "is the last, and there is no \\end\\, so the file is cut short")

    def _read_sizes(self, text: bytes, first: int) -> None:
        for line, written in enumerate(map(bytes.strip, text.split(b"\n")), first):
            if not written:
                continue
            size = _SIZE.fullmatch(written)
            if not size or int(size[1]) != len(self.sizes) + 1:
                raise _broken(line, f"should be 'ngram {len(self.sizes) + 1}=' and a number")
            if len(self.sizes) == MAX_ORDER:
                raise InputError(f"line {line} gives an order above {MAX_ORDER}; build the model at a lower one")
            self.sizes.append(int(size[2]))
            expect(_STEPS_PER_ENTRY * sum(self.sizes))

    def _begin(self, heading: bytes, line: int) -> None:
        if self._heading.endswith(b"-grams:"):
            n, found = len(self.tokens) + 1, sum(len(lines) for *_, lines in self._parts)
            if found != self.sizes[n - 1]:
                raise _broken(line, f"comes after {found:,} {n}-grams, and the header says {self.sizes[n - 1]:,}")
            for kept, column in zip(
                (self.tokens, self.numbers, self.lines), zip(*self._parts, strict=True), strict=True
            ):
                kept.append(np.concatenate(column))
            self._parts = []
        is_done = 0 < len(self.sizes) == len(self.tokens)
        due = b"\\data\\" if not self._heading else b"\\end\\" if is_done else b"\\%d-grams:" % (len(self.tokens) + 1)
        if self._heading and not self.sizes:
            raise _broken(line, "should be 'ngram 1=' and a number")
        if heading != due:
            raise _broken(line, f"should be {due.decode()}")
        self._heading = heading

    def _add(self, entries: Entries, first: int) -> None:
        n, lines, known = len(self.tokens) + 1, entries.lines + first, len(self.strings)
        if entries.broken is not None:
            raise _broken(first + entries.broken, f"should be a log10 probability, a {n}-gram and perhaps a back-off")
        tokens = self.strings.numbers(entries.words).reshape(-1, n).copy()
        if n == 1 and len(self.strings) - known < len(tokens):
            raise _broken(lines[(tokens[:, 0] != known + 1 + np.arange(len(tokens))).argmax()], "repeats a word")
        if n > 1 and len(self.strings) > known:
            raise _broken(lines[(tokens > known).any(axis=1).argmax()], "has a word that is not among the 1-grams")
        self._parts.append((tokens, entries.numbers, lines))


def _in_normal_form(words: list[str]) -> list[str]:
    """In NFC, as queries are. Of two spellings of one word only one can be, and the other stays as it is."""
    taken, spellings = set(words), []
    for word in words:
        normal = composed(word)
        spellings.append(word if normal in taken else normal)
        taken.add(normal)
    return spellings


def _numbered(spellings: list[str]) -> tuple[list[str], Array]:
    """The words in code-point order, and for each of the file's numbers its id in a `Trie`."""
    for marker in (BOS, EOS):
        if marker not in spellings:
            raise InputError(f"has no 1-gram {marker}; build the model with sentence markers")
    unknown = UNKNOWN if UNKNOWN in spellings else UNKNOWN.upper()
    ours = [
        word[1:] if word[0] == "\\" and _ESCAPED_UNKNOWN.fullmatch(word) else word
        for word in _in_normal_form(spellings)
    ]
    words = sorted({word for word, written in zip(ours, spellings, strict=True) if written not in (BOS, unknown)})
    ids = {word: place for place, word in enumerate(words, 1)} | {BOS: len(words) + 1}
    return words, np.array(
        [0, *(0 if written == unknown else ids[word] for word, written in zip(ours, spellings, strict=True))], np.int32
    )


def _read_arpa(pieces: Iterable[str], name: str, tokenizer: str, lowercase: bool) -> Index:
    file = _Reader()
    file.read(pieces)
    words, ids = _numbered(file.strings.strings())
    bos, eos, order = len(words) + 1, words.index(EOS) + 1, len(file.sizes)
    unigrams = np.tile(np.array([_MISSING_UNKNOWN, 0], np.float32), (bos + 1, 1))
    unigrams[ids[1:]] = file.numbers[0]
    file.numbers[0] = unigrams
    for n in range(1, order):
        # IRSTLM writes n-grams that run across sentences, which no sentence can reach.
        tokens = ids[file.tokens[n]]
        inside = (tokens[:, 1:] != bos).all(axis=1) & (tokens[:, :-1] != eos).all(axis=1)
        file.tokens[n], file.numbers[n], file.lines[n] = tokens[inside], file.numbers[n][inside], file.lines[n][inside]
    trie = Trie(words, file.tokens[1:])
    file.tokens.clear()

    probabilities: list[Array] = []
    backoffs: list[Array] = []
    for n, (level, numbers, lines) in enumerate(zip(trie.levels, file.numbers, file.lines, strict=True)):
        added = level.origins == ADDED
        if n and len(added) - added.sum() < len(lines):
            raise _broken(np.delete(lines, level.origins[~added])[0], "repeats an n-gram")
        given = np.append(numbers, np.zeros((1, 2), np.float32), axis=0)[level.origins]
        probabilities.append(10 ** given[:, 0].astype(float))
        if added.any():
            probabilities[n][added] = (
                backoffs[n - 1][level.prefixes[added]] * probabilities[n - 1][level.suffixes[added]]
            )
        if n + 1 < order:
            backoffs.append(10 ** given[:, 1].astype(float))
    state = ModelState(
        IN_NO_DATABASE, name, Settings(order, tokenizer, lowercase), True, 1, 0, 0, 0, [Totals()] * order
    )
    return trie.index(state, probabilities, backoffs, None, parse_memory(DEFAULT_MEMORY))


def import_arpa(
    path: str | os.PathLike[str],
    output: Output,
    *,
    tokenizer: str = "whitespace",
    lowercase: bool = False,
    encoding: str | None = None,
) -> None:
    """Write an ARPA file, compressed or not, as a snapshot. The settings say how its queries are cut into tokens."""
    one_of("--tokenizer", tokenizer, TOKENIZERS)
    if endings(output)[1] or (
        isinstance(output, str | os.PathLike) and os.path.realpath(output) == os.path.realpath(path)
    ):
        raise ArgumentError(f"give {option('--output')} a new file that is not compressed, such as lm.snapshot")
    name = printable(os.path.basename(path)).partition(".")[0] or "default"
    with writing(output, ()) as stream:
        with text_of_file(path, encoding) as pieces:
            index = _read_arpa(pieces, name, tokenizer, lowercase)
        write_snapshot(index, stream)
