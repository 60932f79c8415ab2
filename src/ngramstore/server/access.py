"""Who may ask, and for what."""

from functools import lru_cache
from hmac import compare_digest

from starlette.types import ASGIApp, Receive, Scope, Send

from ngramstore.server.options import TOKEN_VARIABLE, ServerOptions, host_name, is_loopback
from ngramstore.server.responses import Refusal, failure
from ngramstore.server.verbs import VERBS, Verb

_HOSTS_KEPT = 8


class OwnSiteOnly:
    """Middleware that keeps other sites' pages from using a visitor's browser to reach the server."""

    def __init__(self, app: ASGIApp, options: ServerOptions) -> None:
        self._app = app
        self._origins = options.cors
        self._names = {"localhost", options.host.lower(), *map(host_name, options.allow_host)} - {""}
        self._takes_any_name = not (is_loopback(options.host) or options.allow_host)
        self._answers_to = lru_cache(_HOSTS_KEPT)(self._is_own)

    def _is_own(self, host: str) -> bool:
        return self._takes_any_name or (name := host_name(host)) in self._names or is_loopback(name)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(dict(scope["headers"])) if scope["type"] == "http" else None
        await (failure(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, headers: dict[bytes, bytes]) -> Refusal | None:
        host = headers.get(b"host", b"").decode("latin-1").lower()
        if not self._answers_to(host):
            name = host_name(host)
            return Refusal(403, f"this server does not answer to the name {name!r}; start it with --allow-host NAME")
        if b"origin" in headers and "*" not in self._origins:
            origin = headers[b"origin"].decode("latin-1").lower()
            if origin not in (f"http://{host}", f"https://{host}", *self._origins):
                return Refusal(403, f"this server does not answer pages of {origin!r}; start it with --cors ORIGIN")
        return None


class Access:
    def __init__(self, options: ServerOptions, token: str | None) -> None:
        self._options = options
        self._token = token and token.encode()

    def is_trusted(self, scope: Scope) -> bool:
        """False for a stranger at a public server. Raises for a client that may do nothing."""
        if not self._token:
            return not self._options.public
        if (sent := dict(scope["headers"]).get(b"authorization")) is not None:
            scheme, _, token = sent.partition(b" ")
            if scheme.lower() == b"bearer" and compare_digest(token.strip(), self._token):
                return True
            raise Refusal(401, f"the token is wrong; send the server's {TOKEN_VARIABLE} as Authorization: Bearer TOKEN")
        if self._options.public:
            return False
        raise self.withheld("this server")

    def withheld(self, what: str, option: str | None = None) -> Refusal:
        if self._token:
            return Refusal(401, f"{what} needs the token; send it as Authorization: Bearer TOKEN", option)
        return Refusal(403, f"{what} is not open to the public; start the server with {TOKEN_VARIABLE} set", option)

    def refusal(self, verb: Verb, is_trusted: bool) -> Refusal | None:
        if verb.writes and not self._options.allow_writes:
            return Refusal(403, f"this server is read-only; start it with --allow-writes to {verb.name}")
        return None if is_trusted or verb.is_public else self.withheld(verb.name)

    def verbs(self, is_trusted: bool, has_text: bool) -> list[str]:
        allowed = [verb for verb in VERBS.values() if not self.refusal(verb, is_trusted)]
        return [verb.name for verb in allowed if has_text or not verb.needs_text]
