"""Compiles the kernels as a server starts, so that no request has to."""

import subprocess
import sys
import threading

from ngramstore.core import kernels
from ngramstore.core.threads import can_start_python

_SECONDS_BETWEEN_LOOKS = 0.05
COMPILED = threading.Event()
"""Set once no kernel can stall a call."""


def warm_up(stop: threading.Event) -> None:
    """Until a kernel is ready it is interpreted, or a request would wait for the compiler."""
    undecided = {kernel: kernel.run for kernel in kernels.KERNELS if kernel.run == kernel._decide}
    for kernel in undecided:
        kernel.run = kernel.function
    try:
        if can_start_python():
            _fill_cache(stop)
        compile_kernels(stop)
    finally:
        for kernel, run in undecided.items():
            if kernel.run is kernel.function:
                kernel.run = run


def _fill_cache(stop: threading.Event) -> None:
    """In another process: unlike a thread, it takes no turns from requests, and can be stopped."""
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL) as compiler:
        while compiler.poll() is None:
            if stop.wait(_SECONDS_BETWEEN_LOOKS):
                compiler.kill()


def compile_kernels(stop: threading.Event) -> None:
    if stop.is_set():
        return
    from ngramstore.core.compiler import compiled

    for kernel in kernels.KERNELS:
        if not stop.is_set():
            kernel.run = compiled(kernel.function, kernel.parallel)
    kernels.Kernel.compiling = True
    if not stop.is_set():
        COMPILED.set()


if __name__ == "__main__":
    compile_kernels(threading.Event())
