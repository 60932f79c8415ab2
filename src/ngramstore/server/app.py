"""The application: its routes, the playground's files, and what happens as it starts and stops."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ngramstore import Store
from ngramstore.server.access import OwnSiteOnly
from ngramstore.server.openapi import description
from ngramstore.server.options import ServerOptions
from ngramstore.server.responses import Refusal, answer, failure
from ngramstore.server.service import Service
from ngramstore.server.warm_up import warm_up

_PAGE_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}


class _Playground(StaticFiles):
    def file_response(self, *arguments: Any, **keywords: Any) -> Response:
        response = super().file_response(*arguments, **keywords)
        response.headers.update(_PAGE_HEADERS)
        return response

    async def page(self, request: Request) -> Response:
        return await self.get_response("index.html", request.scope)


async def _health(_: Request) -> Response:
    return answer({"ok": True})


async def _no_route(_: Request, error: Any) -> Response:
    message = f"{error.detail.lower()}; GET /v1/models, POST /v1/models/NAME/VERB, or see /openapi.json"
    return failure(Refusal(error.status_code, message, headers=error.headers))


def application(store: Store, options: ServerOptions, token: str | None, owns_store: bool) -> FastAPI:
    options.check_store(store)
    service = Service(store, options, token)
    playground = _Playground(directory=Path(__file__).with_name("static"), check_dir=False)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        stop = threading.Event()
        if options.warm_up:
            threading.Thread(target=warm_up, args=[stop]).start()
        try:
            yield
        finally:
            stop.set()
            await asyncio.to_thread(service.close)
            if owns_store:
                store.close()

    # FastAPI's pages of documentation would fetch their scripts from another site.
    app = FastAPI(lifespan=lifespan, docs_url=None, redoc_url=None, exception_handlers={HTTPException: _no_route})
    app.router.routes[:0] = [
        Route("/healthz", _health),
        Route("/", playground.page),
        Mount("/static", playground),
    ]
    app.add_middleware(service.in_front_of)
    app.openapi = cache(description)  # type: ignore[method-assign]
    if options.cors:
        app.add_middleware(
            CORSMiddleware, allow_origins=options.cors, allow_methods=["GET", "POST"], allow_headers=["authorization"]
        )
    app.add_middleware(OwnSiteOnly, options=options)
    return app
