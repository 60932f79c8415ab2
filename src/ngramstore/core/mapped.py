"""Arrays that live in a temporary file when they are too large for memory."""

import math
import mmap
import os
import tempfile

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.errors import OutputError


def no_temporary_space(error: OSError) -> OutputError:
    return OutputError(
        f"cannot write a temporary file ({error.strerror}); free some space, or point TMPDIR at another disk"
    )


def allocate(shape: tuple[int, ...], dtype: str, mapped: bool) -> Array:
    """Zeros. The file of a mapped array has no name, so nothing is left behind however the process ends."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not (mapped and size):
        return np.zeros(shape, dtype)
    try:
        with tempfile.TemporaryFile() as file:
            # The space is taken now: a disk that filled up under a mapping would kill the process.
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            else:
                file.writelines(bytes(min(1 << 20, size - start)) for start in range(0, size, 1 << 20))
                file.flush()
            return np.ndarray(shape, dtype, mmap.mmap(file.fileno(), size))
    except OSError as error:
        raise no_temporary_space(error) from None


def release(*arrays: object) -> None:
    """Leave mapped arrays' pages to the system's file cache, from which they come back when they are next used."""
    for owner in arrays:
        while isinstance(owner, np.ndarray | memoryview):
            owner = owner.obj if isinstance(owner, memoryview) else owner.base
        if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            owner.madvise(mmap.MADV_DONTNEED)
