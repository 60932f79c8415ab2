"""What to say when an optional dependency is not installed."""

from importlib.util import find_spec

from ngramstore.errors import NgramstoreError


def require_parquet(error: type[NgramstoreError]) -> None:
    if find_spec("pyarrow") is None:
        raise error("Parquet needs pyarrow; install it with: pip install 'ngramstore[parquet]'")
