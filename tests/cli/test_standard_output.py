"""Standard output that is full, or closed, or whose writer is paused in mid-write, as by Ctrl-Z."""

import os
import pickle
import select
import signal
import subprocess
import sys

import pytest

from ngramstore import Store
from ngramstore.core.settings import Settings
from ngramstore.sources.workers import _PROGRAM
from ngramstore.text.blocks import text_blocks
from ngramstore.text.chunking import Chunker
from tests.corpora import as_text, zipf_lines
from tests.servers import wait_until

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals or devices")


def output_after_a_pause(arguments, given=b""):
    """Unbuffered, as containers often have it, Python leaves the rest of such a write to its caller."""
    reading, writing = os.pipe()
    command = [sys.executable, "-u", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=writing) as process, open(reading, "rb") as output:
        with process.stdin:
            process.stdin.write(given)
        wait_until(lambda: not select.select([], [writing], [], 0)[1])  # the pipe is full
        os.close(writing)
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        process.send_signal(signal.SIGCONT)
        return output.read()


def test_a_paused_export_is_whole(sqlite):
    with Store(sqlite) as store:
        store.model(create=True).learn(as_text(zipf_lines(3000)))
    arguments = ["-m", "ngramstore", "export", "--format", "arpa", "--db", sqlite]
    assert output_after_a_pause(arguments) == subprocess.check_output([sys.executable, *arguments])


def test_a_paused_workers_answer_is_whole():
    blocks = list(text_blocks([as_text(zipf_lines(60_000))], "lines"))
    arguments = Settings(4, "words", False), 1 << 26
    answer = output_after_a_pause(["-c", _PROGRAM, *sys.path], pickle.dumps(arguments) + pickle.dumps(blocks))
    assert pickle.loads(answer) == Chunker(*arguments).chunks(blocks)


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    ("redirection", "status", "said"), [(">&-", 0, ""), (">/dev/full", 1, "error: No space left on device\n")]
)
def test_output_that_goes_nowhere_gives_no_traceback(sqlite, monkeypatch, unbuffered, redirection, status, said):
    with Store(sqlite) as store:
        store.model(create=True).learn("A dog.")
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    command = ["sh", "-c", f'"$@" {redirection}', "sh", sys.executable, "-m", "ngramstore", "top", "--db", sqlite]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (status, said)
