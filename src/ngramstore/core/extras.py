"""What to say when an optional dependency is not installed."""

from importlib.util import find_spec

from ngramstore.errors import NgramstoreError


def how_to_install(extra: str) -> str:
    return f"install ngramstore with its extra `{extra}`; in a clone, run: pip install -e '.[{extra}]'"


def require_parquet(error: type[NgramstoreError]) -> None:
    if find_spec("pyarrow") is None:
        raise error(f"Parquet needs pyarrow; {how_to_install('parquet')}")
