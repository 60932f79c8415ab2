"""Sources that have been read and tokenised, and wait for the write lock."""

import hashlib
import sys
from collections.abc import Callable, Collection, Container, Generator, Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from ngramstore.core.memory import Budget
from ngramstore.core.settings import Settings
from ngramstore.core.spill import Extent, Spill
from ngramstore.db.sources import SourceName, SourceRow, Tags
from ngramstore.sources.record_fields import RecordFields
from ngramstore.sources.tokenising import Tokenising
from ngramstore.text.blocks import text_blocks
from ngramstore.text.rules import RULES
from ngramstore.text.sentences import Block

# Roughly what a token costs when its batch is counted, and what a source's record costs meanwhile.
_BYTES_PER_TOKEN = 20
_BYTES_PER_SOURCE = 5000


class Chunk(NamedTuple):
    """The tokens of one block, in the spool. The digest is of the block, so it is known before they are."""

    digest: int
    sentences: int
    tokens: int
    offset: int
    size: int


@dataclass(slots=True)
class PendingSource(SourceName):
    """A source that has been read, and is not committed yet."""

    name: str
    kind: str
    digest: str
    chunks: list[Chunk] | Callable[[], list[Chunk]]
    """Or, if the model was seen to hold this very content, a way to get them should that no longer be so."""
    tags: Tags
    time: str | None
    file: str | None = None
    host: str | None = None
    keep_empty: bool = False
    file_digest: str | None = None
    fields: RecordFields | None = None
    earlier_copies: int = 0
    """For a record without an id, how many before it in its file have the same content."""
    rules: int = RULES

    @property
    def twin_key(self) -> Hashable:
        """Sources that have the same one share their text. None for a source that always counts."""
        if self.kind == "file":
            return self.digest
        return (self.file_digest, self.key, self.digest) if self.file_digest else None

    def is_same_as(self, stored: SourceRow | None) -> bool:
        return stored is not None and (stored.kind, stored.digest) == (self.kind, self.digest)

    def read_chunks(self) -> list[Chunk]:
        if callable(self.chunks):
            self.chunks = self.chunks()
        return self.chunks


@dataclass(frozen=True)
class FileRead:
    """How one file was read."""

    host: str | None
    names: Collection[str] | None
    """Any other source that once came from it is stale. None while records are still to come."""
    fields: RecordFields | None = None
    digest: str | None = None
    tags: Collection[str] = ()
    replace: bool = False
    restore: bool = False


def text_digest(texts: Iterable[str], split: str) -> str:
    return hashlib.sha256("\0".join([split, *texts]).encode(errors="surrogatepass")).hexdigest()[:32]


class Batch:
    """Its tokens go to a file with no name once they outgrow their share of memory, so nothing is left behind."""

    def __init__(self, settings: Settings, memory: int) -> None:
        self.settings = settings
        self.sources: dict[str, PendingSource] = {}
        self.files: dict[str, FileRead] = {}
        self.is_gone: Callable[[str, str | None], bool] = lambda path, host: False
        """Whether a file that a host once had is known to exist no longer."""
        self._budget = Budget(memory)
        self.tokenising = Tokenising(settings, memory)
        self._spool = Spill(self._budget.spool)
        self.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.tokenising.stop()
        self._spool.close()

    @property
    def is_full(self) -> bool:
        return self._cost + len(self.sources) * _BYTES_PER_SOURCE > self._budget.batch

    @property
    def has_text(self) -> bool:
        return self._has_text or any(source.chunks for source in self.sources.values())

    def tokens_outside(self, digests: Container[int]) -> int:
        """The tokens read so far, less those of chunks that have one of the digests."""
        read = (source.chunks for source in self.sources.values() if not callable(source.chunks))
        return self.tokens - sum(chunk.tokens for chunks in read for chunk in chunks if chunk.digest in digests)

    def clear(self) -> None:
        self.tokenising.stop()
        self.sources, self.files = {}, {}
        self._cost = self.tokens = 0
        self._parts: list[Extent] = []
        self._has_text = False
        self._spool.clear()

    def add(self, source: PendingSource) -> None:
        if earlier := self.sources.get(source.name):
            source.tags = earlier.tags | source.tags
        self.sources[source.name] = source

    def tokenise_later(self, texts: list[str], split: str) -> Callable[[], list[Chunk]]:
        self._cost += sum(map(sys.getsizeof, texts))
        return lambda: self.tokenise(text_blocks(texts, split))

    def tokenise(self, blocks: Iterable[Block]) -> list[Chunk]:
        chunks = self.tokenise_soon(blocks)
        self.tokenising.finish()
        return chunks

    def tokenise_soon(self, blocks: Iterable[Block], chunks: list[Chunk] | None = None) -> list[Chunk]:
        """The list is complete once `tokenising` has finished."""
        filled = [] if chunks is None else chunks
        for block in blocks:
            self.tokenising.add(block, lambda packed: filled.append(self.keep(*packed)))
        return filled

    def keep(self, digest: int, sentences: int, tokens: int, data: bytes) -> Chunk:
        self._cost += (tokens + 2 * sentences) * _BYTES_PER_TOKEN
        self.tokens += tokens
        return Chunk(digest, sentences, tokens, *self._spool.put(data))

    def data(self, chunk: Chunk) -> bytes:
        return self._spool.get(Extent(chunk.offset, chunk.size))

    def set_aside(self) -> bool:
        """Move the sources to the spool too, to make room for more. Those that are yet to be read cannot go."""
        if any(callable(source.chunks) for source in self.sources.values()):
            return False
        self.tokenising.finish()
        self._has_text = self.has_text
        self._parts.append(self._spool.put_object((self.sources, self.files)))
        self.sources, self.files, self._cost = {}, {}, 0
        return True

    @property
    def has_parts(self) -> bool:
        return bool(self._parts)

    def each_part(self) -> Generator[bool, None, None]:
        """Puts in place each part that was set aside, and then what came after. Yields whether it is the last."""
        last = self.sources, self.files
        try:
            for extent in self._parts:
                self.sources, self.files = self._spool.get_object(extent)
                yield False
        finally:
            self.sources, self.files = last
        yield True

    def free_tokenizer(self) -> None:
        """Give back the memory of the tokenizer's cache, before counting needs it."""
        if self._parts or self._cost > self._budget.small_batch:
            self.tokenising.chunker.tokenizer.clear()
