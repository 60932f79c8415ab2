"""Splits and tokenises on every core.

The workers are fresh interpreters that import only the tokenizer. Unlike `multiprocessing`, that neither forks a
threaded program nor runs the caller's script again, so it is safe in a server, a notebook, or a script with no guard.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue

from ngramstore.core.memory import Budget
from ngramstore.core.settings import Settings
from ngramstore.core.threads import can_start_python, cores
from ngramstore.text.chunking import Chunker, PackedChunk
from ngramstore.text.sentences import Block

Chunks = list[PackedChunk | None]
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from ngramstore.text.chunking import serve; serve()"
_BYTES_PER_WORKER = 96 << 20


def worker_count(memory: int) -> int:
    """0 where they would not help, or cannot be started."""
    count = min(cores(), memory // _BYTES_PER_WORKER)
    return count if can_start_python() and count > 1 else 0


class _Worker:
    def __init__(self, settings: Settings, memory: int) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the caller, and a worker ends when its input does
        )
        self._unsent = [pickle.dumps((settings, memory))]

    def chunks(self, blocks: list[Block]) -> Chunks:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        requests.writelines([*self._unsent, pickle.dumps(blocks)])
        requests.flush()
        self._unsent = []
        chunks: Chunks = pickle.load(answers)
        return chunks

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError), self._process:
            pass


class Workers:
    def __init__(self, count: int, settings: Settings, memory: int, own: Chunker) -> None:
        """What a worker fails to do, for whatever reason, is done with this process's `own` chunker."""
        self._own = own
        self._all: list[_Worker] = []
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        with suppress(OSError):
            for _ in range(count):
                self._all.append(_Worker(settings, Budget(memory).batch_tokenizer * 2 // count))
                self._idle.put(self._all[-1])
        self._threads = ThreadPoolExecutor(count)

    def start(self, blocks: list[Block]) -> Callable[[], Chunks]:
        """Returns a function that waits for the chunks."""
        task = self._threads.submit(self._ask, blocks) if self._all else None

        def result() -> Chunks:
            chunks = task.result() if task else None
            return self._own.chunks(blocks) if chunks is None else chunks

        return result

    def _ask(self, blocks: list[Block]) -> Chunks | None:
        worker = self._idle.get()
        try:
            return worker.chunks(blocks)
        except Exception:
            worker.kill()
            return None
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        for worker in self._all:
            worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._all:
            worker.close()
