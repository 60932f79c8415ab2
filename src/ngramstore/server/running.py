"""Runs the application under Uvicorn, in one process or several."""

import json
import os
import socket
from typing import Any

import uvicorn
from fastapi import FastAPI

from ngramstore import NgramstoreError, Store
from ngramstore.core.declarations import keywords
from ngramstore.errors import option
from ngramstore.server.app import application
from ngramstore.server.options import ServerOptions

# Uvicorn starts each worker afresh from a name, so the settings travel in the environment.
_SETTINGS_VARIABLE = "NGRAMSTORE_WORKER_SETTINGS"
# A line of the access log would hold the playground's address, and so what was typed.
UVICORN_SETTINGS: dict[str, Any] = {"access_log": False, "log_level": "error", "proxy_headers": False, "ws": "none"}


def free_port(host: str, port: int) -> int:
    """The port itself or, for 0, any that is free."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        reason = error.strerror.partition(" (")[0] if error.strerror else error
        raise NgramstoreError(
            f"cannot listen on {host}, port {port}: {reason}; choose another {option('--port')} or {option('--host')}"
        ) from None


def worker() -> FastAPI:
    target, memory, given = json.loads(os.environ[_SETTINGS_VARIABLE])
    options = ServerOptions(**given)
    store = Store(target, memory=memory, timeout=options.time_limit)
    return application(store, options, options.checked_token(), owns_store=True)


def run(target: str, memory: str, options: ServerOptions, port: int, workers: int) -> None:
    """Until SIGINT or SIGTERM."""
    os.environ[_SETTINGS_VARIABLE] = json.dumps([target, memory, keywords(options)])
    uvicorn.run(f"{__name__}:worker", factory=True, host=options.host, port=port, workers=workers, **UVICORN_SETTINGS)
