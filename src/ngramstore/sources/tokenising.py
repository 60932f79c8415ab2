"""Gathers blocks into jobs, has them tokenised here or by workers, and hands back their chunks in order."""

from collections import deque
from collections.abc import Callable
from functools import partial

from ngramstore.core.memory import Budget
from ngramstore.core.settings import Settings
from ngramstore.sources.workers import Chunks, Workers, worker_count
from ngramstore.text.chunking import Chunker, PackedChunk
from ngramstore.text.sentences import Block

Receiver = Callable[[PackedChunk], None]
WORTH_WORKERS = 3 << 20
_JOBS_AHEAD = 32
_CHARS_PER_BLOCK = 200  # what a block costs beside its text


class Tokenising:
    def __init__(self, settings: Settings, memory: int) -> None:
        self._settings, self._memory = settings, memory
        self._job_chars = Budget(memory).tokenising_job
        self.chunker = Chunker(settings, Budget(memory).batch_tokenizer)
        self._workers: Workers | None = None
        self._started: deque[tuple[list[Receiver], Callable[[], Chunks]]] = deque()
        self._blocks: list[Block] = []
        self._receivers: list[Receiver] = []
        self._chars = self._chars_expected = 0

    def expect(self, chars: int) -> None:
        """Say that there is about this much more to come."""
        self._chars_expected += chars

    def add(self, block: Block, receiver: Receiver) -> None:
        """`receiver` gets the block's chunk, if it has one, by the time that `finish` returns."""
        self._blocks.append(block)
        self._receivers.append(receiver)
        self._chars += len(block.text) + _CHARS_PER_BLOCK
        if self._chars >= self._job_chars:
            self.expect(self._chars)
            if not self._workers and self._chars_expected > WORTH_WORKERS and (count := worker_count(self._memory)):
                self._workers = Workers(count, self._settings, self._memory, self.chunker)
            self._start_job()
            self._deliver(_JOBS_AHEAD if self._workers else 0)

    def _start_job(self) -> None:
        blocks, receivers = self._blocks, self._receivers
        self._blocks, self._receivers, self._chars = [], [], 0
        self._started.append(
            (receivers, self._workers.start(blocks) if self._workers else partial(self.chunker.chunks, blocks))
        )

    def _deliver(self, left: int) -> None:
        while len(self._started) > left:
            receivers, result = self._started.popleft()
            for receiver, chunk in zip(receivers, result(), strict=True):
                if chunk:
                    receiver(chunk)

    def finish(self) -> None:
        if self._blocks:
            self._start_job()
        self._deliver(0)

    def stop(self) -> None:
        """Drop what is unfinished, and end the workers, whose memory counting needs."""
        self._started.clear()
        self._blocks, self._receivers, self._chars, self._chars_expected = [], [], 0, 0
        if self._workers:
            self._workers.close()
            self._workers = None
