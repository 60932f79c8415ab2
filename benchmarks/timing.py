"""Timing of processes and calls."""

import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

# A child's peak memory includes its parent's at the fork, so a small launcher stands between.
# Where /proc allows, it also adds up the whole family of processes ten times a second.
LAUNCHER = """if True:
    import glob, os, sys, threading, time
    def resident(pid):
        try:
            own = int(open(f"/proc/{pid}/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            lists = [open(path).read() for path in glob.glob(f"/proc/{pid}/task/*/children")]
        except OSError:
            return 0
        return own + sum(map(resident, " ".join(lists).split()))
    def watch():
        while not time.sleep(0.1):
            peaks.append(resident(child))
    quiet, peaks = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)], []
    start = time.perf_counter()
    child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
    threading.Thread(target=watch, daemon=True).start()
    _, status, usage = os.wait4(child, 0)
    print(time.perf_counter() - start, max([usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), *peaks]))
    sys.exit(status != 0)"""
OUR_PROGRAM = [sys.executable, "-m", "ngramstore"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def process(*command):
    done = subprocess.run([sys.executable, "-S", "-c", LAUNCHER, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"a timed command failed:\n{done.stderr}")
    seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, peak / 1e6)


def command(db, *arguments):
    return process(*OUR_PROGRAM, *arguments, "--db", db)


def into_file_cache(paths):
    """Or one side of a ratio might still be there, and the other not. Earlier jobs' writes are finished too."""
    for path in paths:
        with open(path, "rb") as file:
            while file.read(1 << 20):
                pass
    os.sync()


def call(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def each_call(function, values):
    """The mean time of a call in a plain loop."""
    start = time.perf_counter()
    for value in values:
        function(value)
    return (time.perf_counter() - start) / len(values)


def median(values):
    values = list(values)
    return (
        Cost(*map(statistics.median, zip(*values, strict=True)))
        if isinstance(values[0], Cost)
        else statistics.median(values)
    )


def in_turns(runs, *contestants):
    """Each contestant's median. They take turns, so that a slow spell of the machine falls on all alike."""
    rounds = [[contestant(run) for contestant in contestants] for run in range(runs)]
    return [median(results) for results in zip(*rounds, strict=True)]
