import signal
import subprocess
import sys

import pytest

import ngramstore

PROGRAM = """
import os, runpy, sys

def send(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        os.kill(os.getpid(), {number})

sys.addaudithook(send)
runpy.run_module("ngramstore", run_name="__main__")
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_the_program_loads_gives_no_traceback(number):
    outcome = subprocess.run(
        [sys.executable, "-c", PROGRAM.format(number=int(number)), "learn", "a"],
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (outcome.returncode, outcome.stderr) == (-number, b"")


def test_every_public_name_loads():
    assert [getattr(ngramstore, name).__name__ for name in ngramstore.__all__] == ngramstore.__all__
    assert not hasattr(ngramstore, "Database")
