"""From blocks of text to their stored tokens, in this process or as a worker for another."""

import hashlib
import pickle
import sys
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ngramstore.core.settings import Settings
from ngramstore.core.stored_tokens import Packer
from ngramstore.text.rules import RULES
from ngramstore.text.sentences import Block, split_sentences
from ngramstore.text.tokens import Tokenizer

_SHORT_CHARS = 4096


class PackedChunk(NamedTuple):
    digest: int
    """Of the block, so that it is known before the tokens are."""
    sentences: int
    tokens: int
    data: bytes


def block_digest(settings: Settings, block: Block) -> int:
    recipe = f"{RULES} {settings.tokenizer} {settings.lowercase} {block.wrapped} {block.punctuated}\n"
    return int.from_bytes(hashlib.sha256((recipe + block.text).encode(errors="surrogatepass")).digest()[:8]) >> 1


class Chunker:
    def __init__(self, settings: Settings, memory: int) -> None:
        self._settings = settings
        self.tokenizer = Tokenizer(settings.tokenizer, settings.lowercase, memory)
        self._packer = Packer()

    def chunks(self, blocks: list[Block]) -> list[PackedChunk | None]:
        """None for a block that holds no token."""
        return [
            PackedChunk(block_digest(self._settings, block), lines, text.count(" ") + lines, self._packer.pack(text))
            if (lines := text.count("\n"))
            else None
            for block, text in zip(blocks, self._tokenised(list(map(split_sentences, blocks))), strict=True)
        ]

    def _tokenised(self, texts: list[str]) -> Iterator[str]:
        if sum(map(len, texts)) > _SHORT_CHARS * len(texts):
            return map(self.tokenizer.sentences, texts)
        # The tokenizer's arrays cost more than a short text does, so those go through it together.
        lines = iter(self.tokenizer.lines("\n".join(texts)).split("\n"))
        return ("".join([line + "\n" for line in islice(lines, text.count("\n") + 1) if line]) for text in texts)


def serve() -> None:
    """Answer each list of blocks on standard input with its chunks, until there is no more."""
    requests = sys.stdin.buffer
    chunker = Chunker(*pickle.load(requests))
    # Under PYTHONUNBUFFERED, sys.stdout would drop the rest of a write that a pause had broken off.
    with open(sys.stdout.fileno(), "wb") as answers:
        while requests.peek(1):  # type: ignore[union-attr]
            pickle.dump(chunker.chunks(pickle.load(requests)), answers)
            answers.flush()
