"""Where compiled kernels are kept between processes."""

import hashlib
import os
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


@cache
def version() -> str:
    """Numba notices an edit only in a kernel's own file, so this digest of every file with compiled code names them."""
    sources = map(Path.read_bytes, sorted(_PACKAGE.rglob("*.py")))
    return hashlib.sha256(b"".join(source for source in sources if b"core.kernel" in source)).hexdigest()[:12]


@cache
def is_filled() -> bool:
    """Whether kernels were compiled before, in the places where Numba tries to keep them."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    places = [os.environ.get("NUMBA_CACHE_DIR") or _PACKAGE, os.path.join(user_cache, "numba")]
    return any(any(Path(place).glob(f"*/{below}*_{version()}*")) for place in places for below in ("__pycache__/", ""))
