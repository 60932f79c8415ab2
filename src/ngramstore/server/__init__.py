"""Serves a store's models over HTTP. The web libraries are loaded only when an application is made."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ngramstore.core.extras import how_to_install
from ngramstore.errors import NgramstoreError
from ngramstore.server.options import ServerOptions
from ngramstore.store import Store

if TYPE_CHECKING:
    from fastapi import FastAPI

__all__ = ["create_app"]


def require_extra() -> None:
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise NgramstoreError(f"serving needs FastAPI and Uvicorn; {how_to_install('serve')}")


def create_app(store: Store, *, token: str | None = None, **options: Any) -> "FastAPI":
    """The ASGI application. The options are those of `ServerOptions`, and `token` is NGRAMSTORE_TOKEN unless given."""
    require_extra()
    from ngramstore.server.app import application

    settings = ServerOptions(**options)
    return application(store, settings, settings.checked_token(token), owns_store=False)
