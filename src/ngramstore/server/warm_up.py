"""Compiles the kernels as a server starts, so that no request has to."""

import threading

from ngramstore.core import kernels


def compile_kernels(stop: threading.Event) -> None:
    """Requests are answered meanwhile, by the interpreter."""
    from ngramstore.core.compiler import compiled

    for kernel in list(kernels.KERNELS):
        if stop.is_set():
            return
        kernel.run = compiled(kernel.function, kernel.parallel)
    kernels.Kernel.compiling = True
