"""Answers the requests under /v1."""

import asyncio
import re
from typing import Any

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ngramstore import ModelInfo, NotFoundError, Store
from ngramstore.core.json_form import listing, plain
from ngramstore.server.access import Access
from ngramstore.server.bodies import keywords_in
from ngramstore.server.lanes import Lane
from ngramstore.server.options import MAX_BODY_BYTES, ServerOptions
from ngramstore.server.responses import Refusal, answer, failure
from ngramstore.server.verbs import NEW_MODEL, VERBS, check_limits
from ngramstore.server.warm_up import COMPILED

_ROUTE = re.compile(r"/v1/models(?:/(.+)/([^/]+))?")
_QUICK_BODY_BYTES = 1 << 12
_THREADS = 4
_PATIENCE_SECONDS = 0.01


class Service:
    """It stands in front of the other routes, to spare each keystroke the cost of FastAPI's own handling."""

    def __init__(self, store: Store, options: ServerOptions, token: str | None) -> None:
        self._access = Access(options, token)
        self._seconds = seconds = options.time_limit
        self._quick = Lane(store, _THREADS, seconds, "try again later", _PATIENCE_SECONDS)
        self._scanning = Lane(store.with_own_cache(), _THREADS, seconds, "ask for less, or try again later")
        self._slow = Lane(store.with_own_cache(), _THREADS, seconds, "ask for less, or try again later")
        self._writing = Lane(store, 1, seconds, "the change may still be saved")

    def close(self) -> None:
        for lane in (self._quick, self._scanning, self._slow, self._writing):
            lane.close()

    def in_front_of(self, app: ASGIApp) -> ASGIApp:
        async def route(scope: Scope, receive: Receive, send: Send) -> None:
            path = scope["path"].removeprefix(scope.get("root_path", "")) if scope["type"] == "http" else ""
            match = _ROUTE.fullmatch(path)
            response = await self._respond(scope, receive, *match.groups()) if match else app
            await response(scope, receive, send)

        return route

    async def _respond(self, scope: Scope, receive: Receive, model: str | None, verb: str | None) -> Response:
        if scope["method"] != (method := "POST" if verb else "GET"):
            return failure(Refusal(405, f"use {method} here", headers={"allow": method}))
        is_trusted = False
        try:
            is_trusted = self._access.is_trusted(scope)
            if model and verb:
                return await self._call(model, verb, is_trusted, receive)
            models, _ = await self._quick.run(self._models)
            verbs = self._access.verbs(is_trusted, has_text=not self._quick.store.is_snapshot)
            return answer({**listing("models", models), "verbs": verbs})
        except Exception as error:
            return failure(error, is_trusted)

    def _models(self) -> list[ModelInfo]:
        try:
            return self._quick.store.models()
        except NotFoundError:  # the first learn will make the database
            return []

    async def _call(self, name: str, verb_name: str, is_trusted: bool, receive: Receive) -> Response:
        if not (verb := VERBS.get(verb_name)):
            raise Refusal(404, f"there is no verb {verb_name!r}; use one of {', '.join(VERBS)}")
        if refusal := self._access.refusal(verb, is_trusted):
            raise refusal
        body = await self._body(receive)
        keywords = keywords_in(body, verb.body)
        check_limits(keywords)
        tags = None if verb.writes else keywords.pop("tags", None)
        if tags and not is_trusted:
            raise self._access.withheld("asking by tags", "tags")
        if verb.writes:
            lane = self._writing
        elif len(body) > _QUICK_BODY_BYTES or verb.may_be_slow(keywords):
            lane = self._slow
        else:
            lane = self._scanning if tags or verb.scans else self._quick

        def work() -> Any:
            if verb.name == "learn":
                settings = {keyword: keywords.pop(keyword, None) for keyword in NEW_MODEL}
                return verb.call(lane.store.model(name, create=True, lazy=True, **settings), **keywords)
            model = lane.model(name)
            return verb.call(model.where(tags=tags) if tags else model, **keywords)

        result, notices = await lane.run(work, is_light=verb.is_keystroke(keywords) and COMPILED.is_set())
        return answer(plain(result) | {"notices": notices} if notices else result)

    async def _body(self, receive: Receive) -> bytes:
        body = bytearray()
        try:
            async with asyncio.timeout(self._seconds):
                while (message := await receive())["type"] == "http.request":
                    body += message.get("body", b"")
                    if len(body) > MAX_BODY_BYTES:
                        raise Refusal(413, f"the body is over {MAX_BODY_BYTES:,} bytes; send less at a time")
                    if not message.get("more_body"):
                        return bytes(body)
        except TimeoutError:
            raise Refusal(408, f"the body did not arrive within {self._seconds:g} seconds") from None
        raise Refusal(400, "the connection was closed before the body arrived")
